/* The start of each file of generated C. It tells the compiler what seldom runs, so that the code
 * which does is packed together: a small shader's time goes largely into fetching that. */

#include "fast_paths.h"
#include "__native__compiled.h"

#if defined(__GNUC__) && !defined(_WIN32)
#pragma GCC visibility push(hidden) /* so that it is reached without a table */
#include "__native_internal__compiled.h"
#pragma GCC visibility pop
#else
#include "__native_internal__compiled.h"
#endif

#include "fast_strings.h"
#include "loader.h"

#if defined(__clang__)
#define SELDOM __attribute__((cold))
#define RUNS_ONCE __attribute__((cold, noinline, optnone))
#elif defined(__GNUC__)
#define SELDOM __attribute__((cold))
#define RUNS_ONCE __attribute__((cold, optimize("Og")))
#else
#define SELDOM
#define RUNS_ONCE
#endif

#ifdef __GNUC__ /* errors, and integers that outgrow a word */
SELDOM __typeof__(CPy_AddTraceback) CPy_AddTraceback;
SELDOM __typeof__(CPy_AttributeError) CPy_AttributeError;
SELDOM __typeof__(CPy_Raise) CPy_Raise;
SELDOM __typeof__(CPy_TypeError) CPy_TypeError;
SELDOM __typeof__(CPy_TypeErrorTraceback) CPy_TypeErrorTraceback;
SELDOM __typeof__(CPyTagged_IncRef) CPyTagged_IncRef, CPyTagged_DecRef;
SELDOM __typeof__(CPyTagged_IsEq_) CPyTagged_IsEq_, CPyTagged_IsLt_;
#endif
