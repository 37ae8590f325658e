/* Those of the fast paths that are too long to repeat at each call. */

#define DEFINING_FAST_PATHS
#include <Python.h>
#include <CPy.h>
#include "fast_paths.h"

#ifndef Py_GIL_DISABLED

/* Python keeps the numbers up to 256. Ids, offsets and positions are mostly above that. */
#define KEPT_NUMBERS 16384

PyObject *fast_box(CPyTagged number) {
    static PyObject *kept[KEPT_NUMBERS];
    size_t index = number >> 1;
    if (!is_index_below(number, KEPT_NUMBERS))
        return CPyTagged_StealAsObject(number);
    if (unlikely(kept[index] == NULL))
        kept[index] = CPyTagged_StealAsObject(number);
    return Py_NewRef(kept[index]);
}

int fast_append(PyObject *list, PyObject *item) {
    Py_ssize_t size = Py_SIZE(list);
    if (((PyListObject *)list)->allocated <= size)
        return PyList_Append(list, item);
    ((PyListObject *)list)->ob_item[size] = Py_NewRef(item);
    Py_SET_SIZE((PyVarObject *)list, size + 1);
    return 0;
}

PyObject *fast_extend(PyObject *list, PyObject *more) {
    Py_ssize_t size = Py_SIZE(list), count, at;
    if (!PyList_CheckExact(more) || ((PyListObject *)list)->allocated - size < Py_SIZE(more))
        return CPyList_Extend(list, more);
    count = Py_SIZE(more);
    for (at = 0; at < count; at++)
        ((PyListObject *)list)->ob_item[size + at] = Py_NewRef(PyList_GET_ITEM(more, at));
    Py_SET_SIZE((PyVarObject *)list, size + count);
    Py_RETURN_NONE;
}

static int is_ascii(PyObject *text) {
    return PyUnicode_CheckExact(text) && PyUnicode_IS_COMPACT_ASCII(text);
}

/* A search for the first character settles most questions. */
int fast_contains(PyObject *text, PyObject *part) {
    if (is_ascii(text) && is_ascii(part) && PyUnicode_GET_LENGTH(part) > 0) {
        int first = PyUnicode_1BYTE_DATA(part)[0];
        if (memchr(PyUnicode_1BYTE_DATA(text), first, PyUnicode_GET_LENGTH(text)) == NULL)
            return 0;
        if (PyUnicode_GET_LENGTH(part) == 1)
            return 1;
    }
    return PyUnicode_Contains(text, part);
}

#endif
