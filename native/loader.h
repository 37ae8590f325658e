/* What the parts of the loader share. Compiled modules include this after mypyc's headers. */

#ifndef Py_GIL_DISABLED /* there mypyc starts its modules itself */

/* literals.c */
int start_library(void);
int make_literals(const int *indices);

/* arenas.c */
PyObject *use_huge_pages(PyObject *self, PyObject *unused);

/* imports.c */
PyObject *import_directly(PyObject *self, PyObject *start);
PyObject *import_compiled(PyObject *name, CPyModuleCache *cache, CPyImportState *state);
PyObject *import_names(PyObject *name, PyObject *names, PyObject *as_names, PyObject *globals);

#ifndef DEFINING_IMPORTS
#define CPyImport_ImportNative(name, create, execute, module, cache, state, ...) \
    import_compiled(name, cache, state)
#define CPyImport_ImportFromMany import_names
#endif

#endif
