/* Takes the memory for Python's objects in huge pages, where Linux offers them.
 *
 * A run touches each page of it once, and those faults are a tenth of the time of a typical one.
 */

#include <Python.h>
#include <CPy.h>
#include "loader.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

#ifdef MADV_HUGEPAGE

#define ARENA ((size_t)1 << 20)
#define HUGE_PAGE (2 * ARENA)

static PyObjectArenaAllocator usual;

/* Python frees an arena with munmap, which may be given a part of a mapping. */
static void *new_arena(void *context, size_t size) {
    static char *spare;
    char *mapped, *page = spare;
    if (size != ARENA)
        return usual.alloc(context, size);
    spare = NULL;
    if (page != NULL)
        return page;
    mapped = mmap(NULL, 2 * HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return usual.alloc(context, size);
    page = mapped + -(uintptr_t)mapped % HUGE_PAGE;
    if (page > mapped)
        munmap(mapped, page - mapped);
    munmap(page + HUGE_PAGE, mapped + HUGE_PAGE - page);
    madvise(page, HUGE_PAGE, MADV_HUGEPAGE);
    spare = page + ARENA;
    return page;
}

#endif

PyObject *use_huge_pages(PyObject *self, PyObject *unused) {
#ifdef MADV_HUGEPAGE
    if (usual.alloc == NULL) {
        PyObjectArenaAllocator ours;
        PyObject_GetArenaAllocator(&usual);
        ours = usual;
        ours.alloc = new_arena;
        PyObject_SetArenaAllocator(&ours);
    }
#endif
    Py_RETURN_NONE;
}
