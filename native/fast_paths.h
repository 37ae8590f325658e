/* The common cases of the calls that compiled code makes most. Each falls back on the function
 * that it stands for. This must be the first header, since it renames a function in Python's. */

#include <pyconfig.h>

/* Without the GIL, lists and dicts need their locks. A debugging Python counts every object. */
#if !defined(Py_GIL_DISABLED) && !defined(Py_DEBUG)
#define HAS_FAST_PATHS 1
#else
#define HAS_FAST_PATHS 0
#endif

/* Windows would look for the new name in Python's own library. */
#if HAS_FAST_PATHS && !defined(DEFINING_FAST_PATHS) && !defined(_WIN32)
#define _Py_Dealloc fast_dealloc
#endif

#include <Python.h>
#include <CPy.h>

#if HAS_FAST_PATHS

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

/* fast_numbers.c */
PyObject *fast_box(CPyTagged number);
PyObject *fast_box_word(long long number);

/* fast_objects.c */
extern int fast_free_depth; /* how many objects are in the middle of being freed */
PyObject *fast_new_class(PyObject *template, PyObject *bases, PyObject *module);

/* fast_lists.c */
PyObject *fast_new_list(Py_ssize_t size);
int fast_append(PyObject *list, PyObject *item);
PyObject *fast_extend(PyObject *list, PyObject *more);
PyObject *fast_concat(PyObject *first, PyObject *second);
PyObject *fast_pop(PyObject *list);

/* fast_dicts.c */
PyObject *fast_get(PyObject *dict, PyObject *key, PyObject *fallback);
PyObject *fast_dict_item(PyObject *dict, PyObject *key);
int fast_has_key(PyObject *dict, PyObject *key);
PyObject *fast_attribute(PyObject *object, PyObject *name);

#ifndef DEFINING_FAST_PATHS
#undef PyObject_TypeCheck
#undef CPyObject_GetAttr
#define PyObject_TypeCheck(object, type) fast_type_check((PyObject *)(object), type)
#define CPy_TypeCheck(object, type) fast_type_check(object, (PyTypeObject *)(type))
#define CPyList_GetItem fast_list_item
#define CPyList_GetItemShort fast_list_item
#define CPyList_GetItemBorrow fast_borrowed_list_item
#define CPyList_GetItemShortBorrow fast_borrowed_list_item
#define CPyTagged_StealAsObject fast_box
#define PyLong_FromLongLong fast_box_word
#define CPyType_FromTemplate fast_new_class
#define PyList_New fast_new_list
#define PyList_Append fast_append
#define CPyList_Extend fast_extend
#define CPySequence_Concat fast_concat
#define CPyList_PopLast fast_pop
#define CPyDict_Get fast_get
#define CPyDict_GetWithNone(dict, key) fast_get(dict, key, Py_None)
#define CPyDict_GetItem fast_dict_item
#define PyDict_Contains fast_has_key
#define CPyObject_GetAttr fast_attribute

/* Half the fields of an instruction are None, which the cycle collector need not be shown. */
#undef Py_VISIT
#define Py_VISIT(object)                                                        \
    do {                                                                        \
        PyObject *field = (PyObject *)(object);                                 \
        int status = field == NULL || field == Py_None ? 0 : visit(field, arg); \
        if (status != 0)                                                        \
            return status;                                                      \
    } while (0)

/* Before 3.13, Python's guard against freeing too deeply takes four calls. It can start later. */
#if PY_VERSION_HEX < 0x030D0000
#undef CPy_TRASHCAN_BEGIN
#undef CPy_TRASHCAN_END
#define CPy_TRASHCAN_BEGIN(object, free) \
    Py_TRASHCAN_BEGIN_CONDITION(         \
        object, ++fast_free_depth > 16 && Py_TYPE(object)->tp_dealloc == (destructor)free)
#define CPy_TRASHCAN_END(object) Py_TRASHCAN_END fast_free_depth--;
#endif
#endif

#endif
