/* Makes the strings and tuples of a compiled module when that module starts.
 *
 * mypyc would make and intern those of all modules when the library is loaded. They are numbered
 * in one array: None, False and True, strings, bytes and numbers, tuples, and frozen sets.
 */

#include "__native__compiled.h"
#include "__native_internal__compiled.h"
#include "loader.h"

#define COUNT (sizeof CPyStatics / sizeof *CPyStatics)
#define FIRST_STRING 3

static const void *descriptions[COUNT];
static int first_tuple, first_set;

/* Seven bits to a byte, the highest first. */
static size_t read_number(const char **at) {
    size_t number = 0;
    do
        number = number << 7 | (**at & 0x7f);
    while (*(*at)++ & 0x80);
    return number;
}

/* Each row is a count, and that many times a length and the text. Returns the next index. */
static int list_strings(const char *const *rows, int index) {
    for (; **rows != '\0'; rows++) {
        const char *at = *rows;
        for (size_t count = read_number(&at); count > 0; count--) {
            size_t length;
            descriptions[index++] = at;
            length = read_number(&at);
            at += length;
        }
    }
    return index;
}

/* A count, and that many times a length and the indices of the items. */
static void list_containers(const int *at, int index) {
    for (int count = *at++; count > 0; count--, at += 1 + *at)
        descriptions[index++] = at;
}

static int list_literals(
    PyObject **literals, const char *const *strings, const char *const *bytes,
    const char *const *ints, const double *floats, const double *complexes, const int *tuples,
    const int *sets
) {
    /* The few bytes and numbers are made now. mypyc puts its three constants before them. */
    PyObject **constants = literals + list_strings(strings, FIRST_STRING) - FIRST_STRING;
    if (CPyStatics_Initialize(constants, NULL, bytes, ints, floats, complexes, NULL, NULL) < 0)
        return -1;
    for (int at = 0; at < FIRST_STRING; at++) {
        literals[at] = constants[at];
        constants[at] = NULL;
    }
    first_set = (int)COUNT - *sets;
    first_tuple = first_set - *tuples;
    list_containers(tuples, first_tuple);
    list_containers(sets, first_set);
    return 0;
}

/* Like Python's compiler, this interns only what could be a name. */
static PyObject *make_string(const char *at) {
    size_t length = read_number(&at);
    PyObject *text = PyUnicode_DecodeUTF8(at, length, "surrogatepass");
    if (text != NULL && memchr(at, ' ', length) == NULL)
        PyUnicode_InternInPlace(&text);
    return text;
}

static PyObject *make_container(const int *indices, int is_set) {
    PyObject *items, *set;
    if (make_literals(indices) < 0 || (items = PyTuple_New(*indices)) == NULL)
        return NULL;
    for (int at = 0; at < *indices; at++)
        PyTuple_SET_ITEM(items, at, Py_NewRef(CPyStatics[indices[at + 1]]));
    if (!is_set)
        return items;
    set = PyFrozenSet_New(items);
    Py_DECREF(items);
    return set;
}

/* `indices` starts with their count. */
int make_literals(const int *indices) {
    for (int at = 1; at <= *indices; at++) {
        int index = indices[at];
        if (CPyStatics[index] != NULL)
            continue;
        CPyStatics[index] = index < first_tuple
            ? make_string(descriptions[index])
            : make_container(descriptions[index], index >= first_set);
        if (CPyStatics[index] == NULL)
            return -1;
    }
    return 0;
}

int start_library(void) { return intern_strings() < 0 ? -1 : CPyGlobalsInit(); }

/* mypyc's file of globals, without its entry point: loader.c has ours. */
#define CPyStatics_Initialize list_literals
#undef PyMODINIT_FUNC
#define PyMODINIT_FUNC static inline PyObject *
#include "__native__compiled.c"
