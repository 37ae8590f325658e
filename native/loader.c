/* nirpy._loader: the modules of a compiled install, for nirpy/importing.py.
 *
 * setup.py writes modules.h. A compiled module is started by a function that mypyc's library
 * offers in a capsule. An interpreted one has its marshalled code here.
 */

#include <Python.h>
#include <marshal.h>
#include <stdlib.h>
#include <string.h>

#define LIBRARY "nirpy._compiled__mypyc"

typedef struct {
    const char *name;
    const char *file;    /* of an interpreted module, relative to the package */
    const char *capsule; /* of a compiled one */
    const unsigned char *code;
    Py_ssize_t size;
} Module;

#include "modules.h" /* MODULES, sorted by name */

static int compare(const void *name, const void *module) {
    return strcmp((const char *)name, ((const Module *)module)->name);
}

/* NULL, with KeyError, if there is none. */
static const Module *find(PyObject *name) {
    const char *text = PyUnicode_AsUTF8(name);
    const Module *found;
    if (text == NULL)
        return NULL;
    found = bsearch(text, MODULES, sizeof MODULES / sizeof *MODULES, sizeof *MODULES, compare);
    if (found == NULL)
        PyErr_SetObject(PyExc_KeyError, name);
    return found;
}

static PyObject *source_file(PyObject *self, PyObject *name) {
    const Module *module = find(name);
    return module == NULL ? NULL : PyUnicode_FromString(module->file);
}

static PyObject *start(const char *capsule_name) {
    PyObject *library = PyImport_ImportModule(LIBRARY), *capsule;
    void *init;
    if (library == NULL)
        return NULL;
    capsule = PyObject_GetAttrString(library, capsule_name);
    Py_DECREF(library);
    if (capsule == NULL)
        return NULL;
    init = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
    Py_DECREF(capsule);
    return init == NULL ? NULL : ((PyObject *(*)(void))init)();
}

static PyObject *load(PyObject *self, PyObject *name) {
    const Module *module = find(name);
    if (module == NULL)
        return NULL;
    if (module->capsule != NULL)
        return start(module->capsule);
    return PyMarshal_ReadObjectFromString((const char *)module->code, module->size);
}

static PyMethodDef FUNCTIONS[] = {
    {"source_file", source_file, METH_O, "Where a module's source is, or '' if it is compiled."},
    {"load", load, METH_O, "A compiled module, or the code of an interpreted one."},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef DEFINITION = {PyModuleDef_HEAD_INIT, "nirpy._loader", NULL, 0, FUNCTIONS};

PyMODINIT_FUNC PyInit__loader(void) { return PyModuleDef_Init(&DEFINITION); }
