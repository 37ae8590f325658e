/* Like fast_paths.h, for the methods of strings. Text is read and written as many short strings
 * of ASCII, for which Python's general code spends most of its time getting ready. */

static inline Py_ssize_t fast_length(PyObject *text) {
    if (likely(PyUnicode_IS_COMPACT(text)))
        return PyUnicode_GET_LENGTH(text);
    return CPyStr_Size_size_t(text);
}

char fast_same_characters(PyObject *text, PyObject *other, Py_ssize_t length);

static inline char fast_equals_literal(PyObject *text, PyObject *literal, Py_ssize_t length) {
    return text == literal
        || (PyUnicode_GET_LENGTH(text) == length && fast_same_characters(text, literal, length));
}

static inline char fast_equals(PyObject *text, PyObject *other) {
    return fast_equals_literal(text, other, PyUnicode_GET_LENGTH(other));
}

int fast_starts_with(PyObject *text, PyObject *parts);
int fast_ends_with(PyObject *text, PyObject *parts);
int fast_contains(PyObject *text, PyObject *part);
CPyTagged fast_find(PyObject *text, PyObject *part, CPyTagged start, int direction);
Py_ssize_t fast_count(PyObject *text, PyObject *part, CPyTagged start);
PyObject *fast_slice(PyObject *text, CPyTagged start, CPyTagged end);
PyObject *fast_remove_prefix(PyObject *text, PyObject *part);
PyObject *fast_partition(PyObject *text, PyObject *part);
PyObject *fast_split(PyObject *text, PyObject *part, Py_ssize_t most);

#ifndef DEFINING_FAST_PATHS
#define CPyStr_Size_size_t fast_length
#define CPyStr_IsTrue(text) (PyUnicode_GET_LENGTH(text) != 0)
#define CPyStr_EqualLiteral fast_equals_literal
#define CPyStr_Equal fast_equals
#define CPyStr_Startswith fast_starts_with
#define CPyStr_Endswith fast_ends_with
#define PyUnicode_Contains fast_contains
#define CPyStr_Find fast_find
#define CPyStr_Count fast_count
#define CPyStr_GetSlice fast_slice
#define CPyStr_Removeprefix fast_remove_prefix
#define PyUnicode_Partition fast_partition
#define PyUnicode_Split fast_split
#endif
