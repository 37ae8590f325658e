# What mypyc reads in place of nirpy/machine.py.
from typing import TypeAlias

from mypy_extensions import i64

Small: TypeAlias = i64
