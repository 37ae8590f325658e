"""Save a multiplication: a * b + a * c is a * (b + c), also where the integers wrap."""

from functools import partial

from nirpy import function_pass
from nirpy.rewrite import Rules, apply_rules

RULE = ("iadd", ("imul", "a", "b"), ("imul", "a", "c")), ("imul", "a", ("iadd", "b", "c"))
PASS = function_pass("factor", "Take out common factors", partial(apply_rules, Rules([RULE])))
