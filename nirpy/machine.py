"""`Small` annotates an `int` that compiled code may keep in a machine word, which is quicker.

The build tells mypyc that it is `i64`. Arithmetic on one then wraps silently, and so does that on
a variable which takes its type from one. So it is only for counts, positions and masks that cannot
reach 64 bits, and never for a number of the shader's. A product that starts from one, such as
`order`, needs a variable that is annotated `int`: the build refuses it otherwise.
"""

from typing import TypeAlias

Small: TypeAlias = int
