#include "symbols/shims.h"

#include "base/compiler.h"
#include "common/memory.h"

#include <fnmatch.h>
#include <inttypes.h>

enum { DEEPEST = 16 };

static const char *const shim_names[] = {
    "std::*",        "<std::*",          "__gnu_cxx::*", "__gthread_*",      "__libcpp_*",
    "operator new*", "operator delete*", "__rust_*",     "__rustc::*",       "__rdl_*",
    "<core::*",      "<alloc::*",        "core::ptr::*", "alloc::raw_vec::*"};

/* Templates over lambdas have no linkage name to tell their namespace by. */
static const char *const shim_files[] = {
    "*/include/c++/*",    "*/include/*/c++/*",   "/rustc/*/library/*",          "library/std/src/*",
    "library/core/src/*", "library/alloc/src/*", "*/rustlib/src/rust/library/*"};

static const char *const wrapper_names[] = {"*[aA]lloc*", "*[mM]utex*", "*[lL]ock",   "*[fF]ree",
                                            "*_new",      "*strdup",    "*[aA]cquire"};

bool mp_matches_any(const char *text, const char *const *patterns, size_t count)
{
    for (size_t i = 0; text && i < count; i++)
        if (fnmatch(patterns[i], text, 0) == 0)
            return true;
    return false;
}

bool mp_frame_is_shim(const struct mp_named_frame *frame)
{
    return mp_matches_any(frame->name, shim_names, MP_COUNT(shim_names)) ||
           mp_matches_any(frame->file, shim_files, MP_COUNT(shim_files));
}

bool mp_ends_in_wrapper(const struct mp_stack *stack)
{
    const struct mp_named_frame *frame = &stack->frames[stack->count - 1];
    while (frame->shim && frame > &stack->frames[stack->caller])
        frame--;
    /* A stripped function may be one too, and only its callers can give it a name. */
    bool is_stripped = frame->address && !frame->has_name;
    return frame->shim || is_stripped ||
           mp_matches_any(frame->name, wrapper_names, MP_COUNT(wrapper_names));
}

char *mp_depth_advice(const char *wrapper, uint64_t depth)
{
    return mp_sprintf("%s looks like a wrapper. To see its callers, record again with "
                      "MONITORPROF_DEPTH=%" PRIu64 ".",
                      wrapper, MP_MIN(MP_MAX(depth, 1) + 3, DEEPEST));
}
