/* The fast paths for lists. Most of nirpy's are short and soon dropped, so making and freeing
 * them costs more than using them. A short list that dies is kept, with its room, for the next. */

#define DEFINING_FAST_PATHS
#include "fast_paths.h"

#if HAS_FAST_PATHS

#define SHORT_LIST 8
#define LONG_LIST 4096
#define MAX_SPARES 256

/* Each is empty, has no references, and is unknown to the cycle collector. */
static PyListObject *spares[MAX_SPARES];
static int spare_count;

static CPy_NOINLINE void keep(PyListObject *list) {
    PyObject *object = (PyObject *)list;
    Py_ssize_t at;
    PyObject_GC_UnTrack(object);
    for (at = Py_SIZE(list) - 1; at >= 0; at--)
        Py_XDECREF(list->ob_item[at]); /* Python's own, which bounds the depth of recursion */
    Py_SET_SIZE(list, 0);
    if (spare_count < MAX_SPARES) /* the items' lists may have filled it */
        spares[spare_count++] = list;
    else
        _Py_Dealloc(object);
}

/* What Py_DECREF calls for any object that has lost its last reference. */
void fast_dealloc(PyObject *object) {
    PyListObject *list = (PyListObject *)object;
    if (PyList_CheckExact(object) && list->allocated <= SHORT_LIST && spare_count < MAX_SPARES)
        keep(list);
    else
        _Py_Dealloc(object);
}

/* Python grows a list by an eighth at a time, which suits only long ones. */
static CPy_NOINLINE int make_room(PyListObject *list, Py_ssize_t size) {
    Py_ssize_t room = SHORT_LIST / 2;
    PyObject **items;
    if (size > LONG_LIST)
        return 0;
    while (room < size)
        room *= 2;
    if ((items = PyMem_Realloc(list->ob_item, room * sizeof *items)) == NULL)
        return 0;
    list->ob_item = items;
    list->allocated = room;
    return 1;
}

/* Is there room for `size` items, or can it be made here? */
static inline int has_room(PyListObject *list, Py_ssize_t size) {
    return likely(size <= list->allocated) || make_room(list, size);
}

/* Like PyList_New, but NULL only says that no spare fits. */
static inline PyObject *take_spare(Py_ssize_t size) {
    PyListObject *list;
    if (spare_count == 0 || (size_t)size > SHORT_LIST || !has_room(spares[spare_count - 1], size))
        return NULL;
    list = spares[--spare_count];
    Py_SET_REFCNT(list, 1);
    Py_SET_SIZE(list, size);
    while (size > 0)
        list->ob_item[--size] = NULL;
    PyObject_GC_Track(list);
    return (PyObject *)list;
}

PyObject *fast_new_list(Py_ssize_t size) {
    PyObject *list = take_spare(size);
    return list != NULL ? list : PyList_New(size);
}

static CPy_NOINLINE int grow_and_append(PyObject *list, PyObject *item) {
    return make_room((PyListObject *)list, Py_SIZE(list) + 1) ? fast_append(list, item)
                                                              : PyList_Append(list, item);
}

int fast_append(PyObject *list, PyObject *item) {
    Py_ssize_t size = Py_SIZE(list);
    if (unlikely(size >= ((PyListObject *)list)->allocated))
        return grow_and_append(list, item);
    ((PyListObject *)list)->ob_item[size] = Py_NewRef(item);
    Py_SET_SIZE((PyVarObject *)list, size + 1);
    return 0;
}

static inline void copy_items(PyObject *list, Py_ssize_t start, PyObject *more) {
    Py_ssize_t at;
    for (at = 0; at < Py_SIZE(more); at++)
        ((PyListObject *)list)->ob_item[start + at] = Py_NewRef(PyList_GET_ITEM(more, at));
}

PyObject *fast_extend(PyObject *list, PyObject *more) {
    Py_ssize_t size = Py_SIZE(list);
    if (!PyList_CheckExact(more) || !has_room((PyListObject *)list, size + Py_SIZE(more)))
        return CPyList_Extend(list, more);
    copy_items(list, size, more);
    Py_SET_SIZE((PyVarObject *)list, size + Py_SIZE(more));
    Py_RETURN_NONE;
}

PyObject *fast_concat(PyObject *first, PyObject *second) {
    PyObject *both;
    /* It must be a spare, as allocating could start a collection, and so run any code. */
    if (!PyList_CheckExact(first) || !PyList_CheckExact(second)
        || (both = take_spare(Py_SIZE(first) + Py_SIZE(second))) == NULL)
        return CPySequence_Concat(first, second);
    copy_items(both, 0, first);
    copy_items(both, Py_SIZE(first), second);
    return both;
}

/* The list keeps its room. */
PyObject *fast_pop(PyObject *list) {
    Py_ssize_t size = Py_SIZE(list);
    if (size == 0)
        return CPyList_PopLast(list);
    Py_SET_SIZE((PyVarObject *)list, size - 1);
    return ((PyListObject *)list)->ob_item[size - 1];
}

#endif
