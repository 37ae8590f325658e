/* The fast path for instances of compiled classes. As with lists, some dead ones are kept for the
 * next of their size, which skips the allocator and the cycle collector's accounts. */

#define DEFINING_FAST_PATHS
#include "fast_paths.h"

#if HAS_FAST_PATHS

#define MAX_WORDS 40
#define MAX_SPARES 256 /* of each size */

static struct {
    void *first; /* each spare starts with a pointer to the next */
    int count;
} spares[MAX_WORDS + 1];

int fast_free_depth;

static PyObject *allocate(PyTypeObject *type, Py_ssize_t items) {
    size_t words = (size_t)type->tp_basicsize / sizeof(void *);
    PyObject *object = spares[words].first;
    if (object == NULL)
        return PyType_GenericAlloc(type, items);
    spares[words].first = *(void **)object;
    spares[words].count--;
    memset(object, 0, type->tp_basicsize);
    PyObject_Init(object, type);
    PyObject_GC_Track(object);
    return object;
}

static void release(void *object) {
    size_t words = (size_t)Py_TYPE((PyObject *)object)->tp_basicsize / sizeof(void *);
    if (spares[words].count == MAX_SPARES) {
        PyObject_GC_Del(object);
        return;
    }
    *(void **)object = spares[words].first;
    spares[words].first = object;
    spares[words].count++;
}

/* Is an instance nothing but its fields and the collector's header? */
static int is_plain(PyTypeObject *type) {
    return PyType_IS_GC(type) && !PyType_HasFeature(type, Py_TPFLAGS_MANAGED_DICT)
        && type->tp_dictoffset == 0 && type->tp_weaklistoffset == 0 && type->tp_finalize == NULL
        && type->tp_itemsize == 0 && type->tp_basicsize % sizeof(void *) == 0
        && type->tp_basicsize <= MAX_WORDS * (Py_ssize_t)sizeof(void *);
}

PyObject *fast_new_class(PyObject *template, PyObject *bases, PyObject *module) {
    PyTypeObject *type = (PyTypeObject *)CPyType_FromTemplate(template, bases, module);
    if (type != NULL && (type->tp_alloc == PyType_GenericAlloc || type->tp_alloc == allocate)
        && (type->tp_free == PyObject_GC_Del || type->tp_free == release)) {
        type->tp_alloc = is_plain(type) ? allocate : PyType_GenericAlloc;
        type->tp_free = is_plain(type) ? release : PyObject_GC_Del;
    }
    return (PyObject *)type;
}

#endif
