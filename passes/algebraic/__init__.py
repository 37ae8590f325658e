"""Apply algebraic identities, written as data in `rules_table`.

    %a = iadd %x, 0      =>  %b = ineg %x
    %b = imul %a, -1

By default every rule gives the same bits for all inputs, NaN payloads aside. The option `inexact`
adds those that may change rounding, the sign of a zero or a NaN; they never touch an operation
marked exact (NoContraction).

A pattern does not look inside a source that is swizzled.
"""

from nirpy.ir import Function
from nirpy.manager.protocol import Context, function_pass
from nirpy.passes.algebraic.rules_table import EXACT_RULES, INEXACT_RULES, SINGLE_USE_RULES
from nirpy.rewrite.patterns import Rules
from nirpy.rewrite.rules import apply_rules

RULES = Rules.trusted(EXACT_RULES, INEXACT_RULES, SINGLE_USE_RULES)


def algebraic(function: Function, context: Context) -> bool:
    return apply_rules(RULES, function, context)


PASS = function_pass("algebraic", "Apply algebraic identities", algebraic, {"inexact": False})
