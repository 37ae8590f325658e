"""Fuzz a reader of text with atheris. The only outcomes allowed are a shader and a NirpyError.

    python tools/fuzz_text.py nir CORPUS_FOLDER -max_total_time=900
    python tools/fuzz_text.py wgsl CORPUS_FOLDER -max_total_time=900

Put some shaders in the folder first. Coverage needs the interpreted build.
"""

import random
import re
import sys

import atheris

with atheris.instrument_imports(include=["nirpy.formats"]):
    import nirpy
    from nirpy.formats.text import read_text, write_text
    from nirpy.formats.text.mesa.reading import read_dumps  # noqa: F401
    from nirpy.formats.wgsl import read_wgsl
    from nirpy.validate import validate_shader

CAPS = ["-timeout=60", "-rss_limit_mb=1500", "-max_len=6000"]
EXTREMES = ["0", "1", "-1", "3", "17", "64", "4294967295", "4294967296", "1e99", "9" * 30]


def read_nir(text):
    """What validates must also print, and read back as itself."""
    try:
        shaders = read_text(text)
        for shader in shaders:
            validate_shader(shader)
    except nirpy.NirpyError:
        return
    for printed in map(write_text, shaders):
        assert [write_text(again) for again in read_text(printed)] == [printed]


def read_one_wgsl(text):
    """What the reader accepts must be valid IR."""
    try:
        shader = read_wgsl(text)
    except nirpy.NirpyError:
        return
    validate_shader(shader)


def mutate(data, max_size, seed):
    """Mostly move whole words and lines about, since changed bytes seldom get past the lexer."""
    chooser = random.Random(seed)
    if not data or chooser.random() < 0.15:
        return atheris.Mutate(data, max_size)
    pattern = r".*\n?" if chooser.random() < 0.3 else r"\w+|\s+|."
    parts = re.findall(pattern, data.decode(errors="replace"))
    at, start = chooser.randrange(len(parts)), chooser.randrange(len(parts))
    if chooser.random() < 0.6:
        first = parts[at][:1]
        alike = [
            p
            for p in parts
            if (p[:1].isalpha(), p[:1].isdigit()) == (first.isalpha(), first.isdigit())
        ]
        parts[at] = chooser.choice(EXTREMES if first.isdigit() and seed & 1 else alike)
    else:
        parts[at : at + chooser.randrange(4)] = parts[start : start + chooser.randrange(4)]
    return "".join(parts).encode()[:max_size]


if __name__ == "__main__":
    read = {"nir": read_nir, "wgsl": read_one_wgsl}[sys.argv.pop(1)]
    atheris.Setup(
        [sys.argv[0], *CAPS, *sys.argv[1:]],
        lambda data: read(data.decode(errors="replace")),
        custom_mutator=mutate,
    )
    atheris.Fuzz()
