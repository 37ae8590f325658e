/* The fast path for making a Python object of a number. */

#define DEFINING_FAST_PATHS
#include "fast_paths.h"

#if HAS_FAST_PATHS

/* Python keeps the numbers up to 256. Ids, offsets and positions are mostly above that. */
#define KEPT_NUMBERS 16384

static PyObject *kept[KEPT_NUMBERS];

static CPy_NOINLINE PyObject *keep(CPyTagged number) {
    return Py_NewRef(kept[number >> 1] = CPyTagged_StealAsObject(number));
}

PyObject *fast_box(CPyTagged number) {
    if (!is_index_below(number, KEPT_NUMBERS))
        return CPyTagged_StealAsObject(number);
    return likely(kept[number >> 1] != NULL) ? Py_NewRef(kept[number >> 1]) : keep(number);
}

PyObject *fast_box_word(long long number) {
    int is_kept = 0 <= number && number < KEPT_NUMBERS;
    return is_kept ? fast_box(number << 1) : PyLong_FromLongLong(number);
}

#endif
