/* A short way for the import statements of a process that is nirpy's own.
 *
 * A run executes some 1,500 of them, for over 200 modules. importlib's locks, finders and specs
 * would take a fifth of a small run, and a lone thread needs none of them. Whatever is not a plain
 * import of a module in the library still goes to Python's `__import__`.
 */

#define DEFINING_IMPORTS
#include <Python.h>
#include <CPy.h>
#include "loader.h"

static PyObject *start_module; /* takes a name, and returns None if the library lacks it */
static PyObject *usual_import, *package_name, *path_name;

static int may_take_short_way(PyObject *name) {
    PyThreadState *thread = PyThreadState_Get();
    return start_module != NULL && PyUnicode_CheckExact(name)
        && PyUnicode_Tailmatch(name, package_name, 0, PY_SSIZE_T_MAX, -1) == 1
        && PyInterpreterState_ThreadHead(PyThreadState_GetInterpreter(thread)) == thread
        && PyThreadState_Next(thread) == NULL;
}

/* Here and below, NULL without an exception means that the usual way must be taken. */
static PyObject *loaded(PyObject *name) {
    PyObject *module = PyDict_GetItem(PyImport_GetModuleDict(), name);
    module = module != NULL ? Py_NewRef(module) : PyObject_CallOneArg(start_module, name);
    if (module != NULL && !PyModule_Check(module))
        Py_CLEAR(module);
    return module;
}

/* In `from package import item`, the item may be a module that is not loaded yet. */
static int provides(PyObject *package, PyObject *name, PyObject *item) {
    PyObject *found = PyObject_GetAttr(package, item), *full_name;
    if (found == NULL && PyErr_ExceptionMatches(PyExc_AttributeError)) {
        PyErr_Clear();
        if ((full_name = PyUnicode_FromFormat("%U.%U", name, item)) == NULL)
            return 0;
        found = loaded(full_name);
        Py_DECREF(full_name);
    }
    Py_XDECREF(found);
    return found != NULL;
}

static PyObject *loaded_with(PyObject *name, PyObject *items) {
    PyObject *module = loaded(name);
    if (module == NULL || PyDict_GetItem(PyModule_GetDict(module), path_name) == NULL)
        return module;
    for (Py_ssize_t at = 0; module != NULL && at < PyTuple_GET_SIZE(items); at++) {
        if (!provides(module, name, PyTuple_GET_ITEM(items, at)))
            Py_CLEAR(module);
    }
    return module;
}

/* `__import__(name, globals, locals, items, level)`, as `from name import items` calls it. */
static PyObject *import(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *keys) {
    int is_from = count == 5 && keys == NULL && PyTuple_CheckExact(args[3])
        && PyTuple_GET_SIZE(args[3]) > 0 && PyObject_Not(args[4]) == 1;
    if (is_from && may_take_short_way(args[0])) {
        PyObject *module = loaded_with(args[0], args[3]);
        if (module != NULL || PyErr_Occurred())
            return module;
    }
    return PyObject_Vectorcall(usual_import, args, count, keys);
}

PyObject *import_directly(PyObject *self, PyObject *start) {
    static PyMethodDef definition = {
        "__import__", (PyCFunction)(void (*)(void))import, METH_FASTCALL | METH_KEYWORDS, NULL,
    };
    PyObject *builtins = PyEval_GetBuiltins(), *ours;
    if (start_module != NULL)
        Py_RETURN_NONE;
    usual_import = Py_XNewRef(PyDict_GetItemString(builtins, "__import__"));
    if ((package_name = PyUnicode_InternFromString("nirpy")) == NULL
        || (path_name = PyUnicode_InternFromString("__path__")) == NULL
        || (ours = PyCFunction_New(&definition, NULL)) == NULL
        || PyDict_SetItemString(builtins, "__import__", ours) < 0)
        return NULL;
    start_module = Py_NewRef(start);
    Py_RETURN_NONE;
}

/* The imports of compiled code come here. mypyc's own would go round nirpy/importing.py. */

PyObject *import_compiled(PyObject *name, CPyModuleCache *cache, CPyImportState *state) {
    PyObject *module = may_take_short_way(name) ? loaded(name) : NULL;
    if (module == NULL && (PyErr_Occurred() || (module = PyImport_Import(name)) == NULL))
        return NULL;
    CPyImport_ReplaceModuleCache(cache, module);
    if (CPyImport_IsExecuted(state)) /* and is not half-way through a circle of imports */
        CPyImport_SetInitialized(state, true);
    return module;
}

PyObject *import_names(PyObject *name, PyObject *names, PyObject *as_names, PyObject *globals) {
    PyObject *module = may_take_short_way(name) ? loaded_with(name, names) : NULL;
    if (module != NULL) {
        Py_SETREF(module, CPyImport_GetNativeAttrs(module, names, as_names, globals));
        if (module == NULL)
            PyErr_Clear(); /* the usual way knows more places to look, and words the error */
    }
    if (module != NULL || PyErr_Occurred())
        return module;
    return CPyImport_ImportFromMany(name, names, as_names, globals);
}
