/* The common cases of the calls that compiled code makes most. Each falls back on the
 * function that it stands for. setup.py includes this after mypyc's headers. */

#ifndef Py_GIL_DISABLED /* without the GIL, lists need their locks */

/* The classes of the IR are at most three deep. */
static inline int fast_type_check(PyObject *object, PyTypeObject *wanted) {
    PyTypeObject *type = Py_TYPE(object), *base = type->tp_base;
    return type == wanted || base == wanted || (base != NULL && base->tp_base == wanted)
        || PyType_IsSubtype(type, wanted);
}

/* A tagged integer is twice its value, or an odd pointer. Negative ones are large when unsigned. */
static inline int is_index_below(CPyTagged index, Py_ssize_t size) {
    return CPyTagged_CheckShort(index) && (index >> 1) < (size_t)size;
}

static inline PyObject *fast_list_item(PyObject *list, CPyTagged index) {
    if (likely(is_index_below(index, PyList_GET_SIZE(list))))
        return Py_NewRef(PyList_GET_ITEM(list, index >> 1));
    return CPyList_GetItem(list, index);
}

static inline PyObject *fast_borrowed_list_item(PyObject *list, CPyTagged index) {
    if (likely(is_index_below(index, PyList_GET_SIZE(list))))
        return PyList_GET_ITEM(list, index >> 1);
    return CPyList_GetItemBorrow(list, index);
}

PyObject *fast_box(CPyTagged number);
int fast_append(PyObject *list, PyObject *item);
PyObject *fast_extend(PyObject *list, PyObject *more);

#ifndef DEFINING_FAST_PATHS
#undef PyObject_TypeCheck
#define PyObject_TypeCheck(object, type) fast_type_check((PyObject *)(object), type)
#define CPy_TypeCheck(object, type) fast_type_check(object, (PyTypeObject *)(type))
#define CPyList_GetItem fast_list_item
#define CPyList_GetItemShort fast_list_item
#define CPyList_GetItemBorrow fast_borrowed_list_item
#define CPyList_GetItemShortBorrow fast_borrowed_list_item
#define CPyTagged_StealAsObject fast_box
#define PyList_Append fast_append
#define CPyList_Extend fast_extend
#endif

#endif
