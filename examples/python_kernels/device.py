"""What a kernel can do across invocations.

The front end knows these by name. Called from Python, they act as in a subgroup of one.
"""


def subgroup_sum(number):
    """The sum over the invocations of this subgroup that get here."""
    return number


def subgroup_min(number):
    return number


def atomic_add(array, index, amount):
    array[index] += amount
