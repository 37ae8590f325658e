/* The fast paths for reading dicts. Nearly all of nirpy's keys are found by identity: instructions,
 * types, ids and names. Python's lookup, which serves any key, takes three times as long.
 *
 * This reads the table as CPython 3.11 to 3.14 lay it out, and never writes it. */

#define Py_BUILD_CORE_MODULE
#define DEFINING_FAST_PATHS
#include "fast_paths.h"

#if HAS_FAST_PATHS

#define UNDECIDED Py_Ellipsis /* so a value that really is `...` is looked up twice */

#if defined(__GNUC__) && PY_VERSION_HEX < 0x030F0000
#include <internal/pycore_dict.h>

static inline Py_ssize_t entry_at(const PyDictKeysObject *keys, size_t slot) {
    if (keys->dk_log2_size < 8)
        return ((const int8_t *)keys->dk_indices)[slot];
    if (keys->dk_log2_size < 16)
        return ((const int16_t *)keys->dk_indices)[slot];
    return ((const int32_t *)keys->dk_indices)[slot];
}

/* -1 where finding it would take a call. */
static inline Py_hash_t known_hash(PyObject *key) {
    PyTypeObject *type = Py_TYPE(key);
    PyLongObject *number = (PyLongObject *)key;
    if (type == &PyLong_Type) { /* a small number is its own hash */
        Py_ssize_t digits = CPY_LONG_SIZE_SIGNED(number);
        return digits == 1 ? (Py_hash_t)CPY_LONG_DIGIT(number, 0) : digits == 0 ? 0 : -1;
    }
    if (type->tp_hash == PyBaseObject_Type.tp_hash)
        return (size_t)key >> 4 | (size_t)key << (8 * sizeof key - 4);
    return type == &PyUnicode_Type ? ((PyASCIIObject *)key)->hash : -1;
}

static CPy_NOINLINE PyObject *if_same_text(PyDictUnicodeEntry *entry, PyObject *key) {
    return PyUnicode_CheckExact(key) && CPyStr_Equal(entry->me_key, key) ? entry->me_value
                                                                         : UNDECIDED;
}

/* A borrowed value, NULL if there is none, or UNDECIDED where only a comparison could tell. */
static inline __attribute__((always_inline)) PyObject *look_up(PyObject *dict, PyObject *key) {
    Py_hash_t hash = known_hash(key);
    PyDictKeysObject *keys;
    size_t slot = hash, rest = hash;
    if (hash == -1 || !PyDict_CheckExact(dict))
        return UNDECIDED;
    keys = ((PyDictObject *)dict)->ma_keys;
    if (keys->dk_kind == DICT_KEYS_SPLIT || keys->dk_log2_size >= 32)
        return UNDECIDED;
    for (;; rest >>= 5, slot = slot * 5 + rest + 1) {
        Py_ssize_t entry = entry_at(keys, slot & (DK_SIZE(keys) - 1));
        if (entry == DKIX_EMPTY)
            return NULL;
        if (entry < 0) /* a key was removed here */
            continue;
        if (DK_IS_UNICODE(keys)) {
            PyDictUnicodeEntry *found = &DK_UNICODE_ENTRIES(keys)[entry];
            if (found->me_key == key)
                return found->me_value;
            if (((PyASCIIObject *)found->me_key)->hash == hash)
                return if_same_text(found, key);
        } else {
            PyDictKeyEntry *found = &DK_ENTRIES(keys)[entry];
            if (found->me_key == key)
                return found->me_value;
            if (found->me_hash == hash)
                return UNDECIDED;
        }
    }
}
#else
#define look_up(dict, key) UNDECIDED
#endif

PyObject *fast_get(PyObject *dict, PyObject *key, PyObject *fallback) {
    PyObject *value = look_up(dict, key);
    if (value == UNDECIDED)
        return CPyDict_Get(dict, key, fallback);
    return Py_NewRef(value == NULL ? fallback : value);
}

PyObject *fast_dict_item(PyObject *dict, PyObject *key) {
    PyObject *value = look_up(dict, key);
    return value == NULL || value == UNDECIDED ? CPyDict_GetItem(dict, key) : Py_NewRef(value);
}

int fast_has_key(PyObject *dict, PyObject *key) {
    PyObject *value = look_up(dict, key);
    return value == UNDECIDED ? PyDict_Contains(dict, key) : value != NULL;
}

/* Compiled code fetches a built-in function from its module at each call. */
PyObject *fast_attribute(PyObject *object, PyObject *name) {
    PyObject *value = PyModule_CheckExact(object) ? look_up(PyModule_GetDict(object), name) : NULL;
    return value == NULL || value == UNDECIDED ? PyObject_GetAttr(object, name) : Py_NewRef(value);
}

#endif
