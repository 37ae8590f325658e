/* Each function handles ASCII, and falls back on the function that it stands for. */

#define DEFINING_FAST_PATHS
#include <Python.h>
#include <CPy.h>
#include "fast_strings.h"

#define LENGTH PyUnicode_GET_LENGTH
#define CHARACTERS(text) ((const char *)((PyASCIIObject *)(text) + 1))
#define SHORT_TEXT 256 /* In a longer one Python's search wins, and it is never quadratic. */

static inline int is_ascii(PyObject *text) {
    return PyUnicode_CheckExact(text) && PyUnicode_IS_COMPACT_ASCII(text);
}

static inline int can_search(PyObject *text, PyObject *part) {
    return is_ascii(text) && is_ascii(part) && LENGTH(part) > 0
        && (LENGTH(part) == 1 || LENGTH(text) <= SHORT_TEXT);
}

static inline int is_position(PyObject *text, CPyTagged at) {
    return CPyTagged_CheckShort(at) && (at >> 1) <= (size_t)LENGTH(text);
}

static inline int has_at(PyObject *text, Py_ssize_t at, PyObject *part) {
    Py_ssize_t index, length = LENGTH(part);
    if (at < 0 || length > LENGTH(text) - at)
        return 0;
    for (index = 0; index < length; index++)
        if (CHARACTERS(text)[at + index] != CHARACTERS(part)[index])
            return 0;
    return 1;
}

static inline Py_ssize_t search(PyObject *text, PyObject *part, Py_ssize_t at) {
    for (; at < LENGTH(text); at++) {
        const char *first = memchr(CHARACTERS(text) + at, CHARACTERS(part)[0], LENGTH(text) - at);
        if (first == NULL)
            break;
        at = first - CHARACTERS(text);
        if (has_at(text, at, part))
            return at;
    }
    return -1;
}

static inline PyObject *cut(PyObject *text, Py_ssize_t start, Py_ssize_t end) {
    PyObject *made;
    if (end - start == LENGTH(text))
        return Py_NewRef(text);
    if (end - start == 1)
        return PyUnicode_FromOrdinal(CHARACTERS(text)[start]);
    made = PyUnicode_New(end - start, 127);
    if (made != NULL)
        memcpy((char *)CHARACTERS(made), CHARACTERS(text) + start, end - start);
    return made;
}

char fast_same_characters(PyObject *text, PyObject *other, Py_ssize_t length) {
    if (is_ascii(text) && is_ascii(other) && CHARACTERS(text)[0] != CHARACTERS(other)[0])
        return 0;
    return CPyStr_EqualLiteral(text, other, length);
}

/* `parts` is a string or a tuple of them. It gives -1 for what is not ASCII. */
static inline int has_at_one_end(PyObject *text, PyObject *parts, int at_start) {
    Py_ssize_t index;
    if (!is_ascii(text))
        return -1;
    if (is_ascii(parts))
        return has_at(text, at_start ? 0 : LENGTH(text) - LENGTH(parts), parts);
    if (!PyTuple_CheckExact(parts))
        return -1;
    for (index = 0; index < PyTuple_GET_SIZE(parts); index++) {
        PyObject *part = PyTuple_GET_ITEM(parts, index);
        if (!is_ascii(part))
            return -1;
        if (has_at(text, at_start ? 0 : LENGTH(text) - LENGTH(part), part))
            return 1;
    }
    return 0;
}

int fast_starts_with(PyObject *text, PyObject *parts) {
    int found = has_at_one_end(text, parts, 1);
    return found < 0 ? CPyStr_Startswith(text, parts) : found;
}

int fast_ends_with(PyObject *text, PyObject *parts) {
    int found = has_at_one_end(text, parts, 0);
    return found < 0 ? CPyStr_Endswith(text, parts) : found;
}

int fast_contains(PyObject *text, PyObject *part) {
    return can_search(text, part) ? search(text, part, 0) >= 0 : PyUnicode_Contains(text, part);
}

CPyTagged fast_find(PyObject *text, PyObject *part, CPyTagged start, int direction) {
    if (direction < 0 || !can_search(text, part) || !is_position(text, start))
        return CPyStr_Find(text, part, start, direction);
    return (CPyTagged)search(text, part, start >> 1) << 1;
}

Py_ssize_t fast_count(PyObject *text, PyObject *part, CPyTagged start) {
    Py_ssize_t count = 0, at = 0;
    if (start != 0 || !can_search(text, part))
        return CPyStr_Count(text, part, start);
    for (; (at = search(text, part, at)) >= 0; at += LENGTH(part))
        count++;
    return count;
}

PyObject *fast_slice(PyObject *text, CPyTagged start, CPyTagged end) {
    if (!is_ascii(text) || !is_position(text, start) || !CPyTagged_CheckShort(end)
        || (Py_ssize_t)end < (Py_ssize_t)start)
        return CPyStr_GetSlice(text, start, end);
    return cut(text, start >> 1, Py_MIN((Py_ssize_t)end >> 1, LENGTH(text)));
}

PyObject *fast_remove_prefix(PyObject *text, PyObject *part) {
    if (!is_ascii(text) || !is_ascii(part))
        return CPyStr_Removeprefix(text, part);
    return has_at(text, 0, part) ? cut(text, LENGTH(part), LENGTH(text)) : Py_NewRef(text);
}

PyObject *fast_partition(PyObject *text, PyObject *part) {
    PyObject *before, *after, *made = NULL;
    Py_ssize_t at = can_search(text, part) ? search(text, part, 0) : -1;
    if (at < 0)
        return PyUnicode_Partition(text, part);
    before = cut(text, 0, at);
    after = cut(text, at + LENGTH(part), LENGTH(text));
    if (before != NULL && after != NULL)
        made = PyTuple_Pack(3, before, part, after);
    Py_XDECREF(before);
    Py_XDECREF(after);
    return made;
}

PyObject *fast_split(PyObject *text, PyObject *part, Py_ssize_t most) {
    PyObject *pieces;
    Py_ssize_t index, count, start = 0;
    if (most >= 0 || part == NULL || !can_search(text, part))
        return PyUnicode_Split(text, part, most);
    count = fast_count(text, part, 0);
    pieces = PyList_New(count + 1);
    for (index = 0; pieces != NULL && index <= count; index++) {
        Py_ssize_t end = index < count ? search(text, part, start) : LENGTH(text);
        PyList_SET_ITEM(pieces, index, cut(text, start, end));
        if (PyList_GET_ITEM(pieces, index) == NULL)
            Py_CLEAR(pieces);
        start = end + LENGTH(part);
    }
    return pieces;
}
