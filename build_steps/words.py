"""Refuses to build arithmetic on a `Small` that could wrap, as it never does when interpreted."""

import re

# A machine word that is multiplied or shifted by a variable, in mypyc's C.
PRODUCT = re.compile(r"\(int64_t\)\(\(uint64_t\)\w+ (?:\* \(uint64_t\)|<< )cpy_r_\w+\)")
FUNCTION = re.compile(r"(?m)^\S.*\bCPyDef_(\w+)\(.*\{$")


def refuse_wrapping(path, c_text):
    if found := PRODUCT.search(c_text):
        function = FUNCTION.findall(c_text, 0, found.start())[-1].rpartition("___")[2]
        raise SystemExit(f"{path}: {function} multiplies or shifts a Small: annotate it as int")
