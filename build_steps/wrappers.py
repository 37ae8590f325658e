"""Drops what lets Python call a private function or method that only compiled code calls.

mypyc gives each one a wrapper, and makes an object of it when its module starts. They are a
quarter of such objects. Compiled code calls the function itself, or else has its name as a string.
"""

import re

PRIVATE = r"_[a-z]\w*[a-z0-9]"
TABLE_ROW = re.compile(rf'(?m)^    \{{"({PRIVATE})",\s+\(PyCFunction\)(CPyPy_\w+),\s+.*\}},\n')
WRAPPER = re.compile(r"(?m)^PyObject \*(CPyPy_\w+)\(.*\n(?:(?!\}\n).*\n)*\}\n")


def without_private_wrappers(c_texts, interpreted_sources):
    """`c_texts` has the C of each compiled module, in which comments spell out its strings."""
    looked_up = {name for text in c_texts.values() for name in re.findall(f"'({PRIVATE})'", text)}
    for source in interpreted_sources:
        looked_up.update(re.findall(rf"\b{PRIVATE}\b", source))
    return {path: trimmed(text, looked_up) for path, text in c_texts.items()}


def trimmed(text, looked_up):
    unused = {wrapper for name, wrapper in TABLE_ROW.findall(text) if name not in looked_up}
    text = TABLE_ROW.sub(lambda row: "" if row[2] in unused else row[0], text)
    return WRAPPER.sub(lambda wrapper: "" if wrapper[1] in unused else wrapper[0], text)
