/* The functions of the library of a compiled install, for nirpy/importing.py.
 *
 * build_steps/modules.py writes modules.h. It has mypyc's functions that create and run each
 * compiled module, and the marshalled code of each interpreted one.
 */

#include "__native__compiled.h"
#include "__native_internal__compiled.h"
#include "loader.h"
#include <marshal.h>

typedef struct {
    const char *name;
    const char *file; /* of an interpreted module, relative to the package; else "" */
    const unsigned char *code;
    Py_ssize_t size;
    PyObject *(*create)(void);
    int (*execute)(PyObject *);
    const CPyImportState *state;
    const int *literals;
} Module;

#include "modules.h" /* MODULES, sorted by name */

static int compare(const void *name, const void *module) {
    return strcmp((const char *)name, ((const Module *)module)->name);
}

static const Module *find(PyObject *name) {
    const char *text = PyUnicode_AsUTF8(name);
    if (text == NULL) {
        PyErr_Clear();
        return NULL;
    }
    return bsearch(text, MODULES, sizeof MODULES / sizeof *MODULES, sizeof *MODULES, compare);
}

/* NULL, with KeyError, if there is no module of that name and kind. */
static const Module *require(PyObject *name, int is_compiled) {
    const Module *module = find(name);
    if (module != NULL && (module->create != NULL) == is_compiled)
        return module;
    PyErr_SetObject(PyExc_KeyError, name);
    return NULL;
}

static PyObject *source_file(PyObject *self, PyObject *name) {
    const Module *module = find(name);
    return module == NULL ? Py_NewRef(Py_None) : PyUnicode_FromString(module->file);
}

static PyObject *code(PyObject *self, PyObject *name) {
    const Module *module = require(name, 0);
    if (module == NULL)
        return NULL;
    return PyMarshal_ReadObjectFromString((const char *)module->code, module->size);
}

static PyObject *create(PyObject *self, PyObject *name) {
    const Module *module = require(name, 1);
    /* mypyc keeps the new module, but gives away its only reference. */
    return module == NULL ? NULL : Py_XNewRef(module->create());
}

static PyObject *execute(PyObject *self, PyObject *name) {
    const Module *module = require(name, 1);
    PyObject *created;
    int status;
    if (module == NULL)
        return NULL;
    if (CPyImport_IsExecuted(module->state))
        Py_RETURN_NONE;
    if (make_literals(module->literals) < 0 || (created = create(self, name)) == NULL)
        return NULL;
    status = module->execute(created);
    Py_DECREF(created);
    return status < 0 ? NULL : Py_NewRef(Py_None);
}

static PyMethodDef FUNCTIONS[] = {
    {"source_file", source_file, METH_O, "An interpreted module's file, '' if compiled, or None."},
    {"code", code, METH_O, "The code of an interpreted module."},
    {"create", create, METH_O, "A compiled module, which may not have run yet."},
    {"execute", execute, METH_O, "Run a compiled module, unless it has run."},
    {"import_directly", import_directly, METH_O, "See imports.c."},
    {"use_huge_pages", use_huge_pages, METH_NOARGS, "See arenas.c."},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef DEFINITION = {
    PyModuleDef_HEAD_INIT, "nirpy._compiled__mypyc", NULL, -1, FUNCTIONS,
};

PyMODINIT_FUNC PyInit__compiled__mypyc(void) {
    return start_library() < 0 ? NULL : PyModule_Create(&DEFINITION);
}
