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

#endif
