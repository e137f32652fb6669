#include "symbols/owners.h"

#include "base/compiler.h"
#include "base/text.h"
#include "cli/messages.h"
#include "elf/names.h"
#include "patterns/patterns.h"
#include "symbols/shims.h"

/* One to a line would hide which belong together. */
/* clang-format off */
static const char *const runtime_objects[] = {
    "libc.so*", "libc-[0-9]*", "ld-*.so*", "ld64.so*", "libm.so*", "libdl[.-]*", "librt[.-]*",
    "libpthread[.-]*", "libnss_*", "libresolv[.-]*", "linux-vdso*", "measure.so",
    "libstdc++.so*", "libc++.so*", "libc++abi.so*", "libgcc_s*", "libunwind.so*", "libatomic.so*",
    "libgfortran.so*", "libgomp*", "libomp.so*", "libstd-*.so",
    "libjemalloc*", "libtcmalloc*", "libmimalloc*", "libtbbmalloc*", "lib[atl]san.so*"};

/* What is linked into programs, or inlined from libc's headers. Shims come on top. */
static const char *const runtime_names[] = {
    "_start", "__libc_*", "__cxa_*", "__cxxabiv1::*", "_Unwind_*", "__gnu_debug::*",
    "execute_native_thread_routine", "__rg_*", "rust_begin_unwind", "_gfortran_*",
    "je_*", "_rjem_*", "tc_malloc*", "tc_new*", "tcmalloc::*", "mi_malloc*", "mi_new*", "_mi_*",
    "malloc", "calloc", "realloc", "free"};

static const char *const runtime_files[] = {
    "/usr/include/bits/*", "/usr/include/*/bits/*", "/usr/src/rustc-*/library/*", "/rust/deps/*"};

/* As mp_plain_name() spells them. A user's function must not match by chance, so few are broad. */
static const char *const wrappers[] = {
    /* gnulib, libiberty, git and their imitators */
    "x[mc]alloc", "xrealloc", "xreallocarray", "xzalloc", "xmallocz", "xn[mc]alloc", "xnrealloc",
    "x2realloc", "x2nrealloc", "xpalloc", "xi[mcz]alloc", "xirealloc", "xcharalloc", "do_xmalloc",
    "xstrdup", "xstrndup", "xmemdup*", "xasprintf", "xvasprintf", "xfree", "xmemalign",
    "rpl_*alloc", "rpl_free", "e[mc]alloc", "erealloc", "estrdup", "_obstack_*", "call_chunkfun",
    /* GLib */
    "g_malloc*", "g_realloc*", "g_try_*alloc*", "g_free*", "g_strdup*", "g_strndup", "g_memdup*",
    "g_slice_*", "g_mutex_*", "g_rec_mutex_*", "g_rw_lock_*", "g_cond_*",
    /* Redis */
    "z[mc]alloc", "z[mc]alloc_*", "zrealloc*", "ztry*alloc*", "zfree*", "zstrdup",
    /* SQLite */
    "sqlite3*Malloc*", "sqlite3*Realloc*", "sqlite3_malloc*", "sqlite3_realloc*", "sqlite3_free",
    "sqlite3MemFree", "sqlite3Db*Free*", "sqlite3DbStr*Dup", "dbMallocRawFinish",
    "dbReallocFinish", "mallocWithAlarm", "sqlite3_mutex_*", "sqlite3MutexAlloc", "pthreadMutex*",
    /* PostgreSQL */
    "palloc", "palloc0", "palloc_*", "repalloc*", "pfree", "pstrdup", "pnstrdup", "pg_malloc*",
    "pg_realloc", "pg_strdup", "MemoryContextAlloc*", "MemoryContextStrdup", "AllocSet*",
    /* CPython, OpenSSL, libuv, nginx, FFmpeg */
    "PyMem_*", "_PyMem_*", "PyObject_[MC]alloc", "PyObject_Realloc", "PyObject_Free",
    "_PyObject_[MC]alloc", "_PyObject_Realloc", "_PyObject_Free", "PyThread_*_lock*",
    "CRYPTO_*alloc", "CRYPTO_free", "CRYPTO_strdup", "CRYPTO_THREAD_*lock*",
    "uv__*alloc", "uv__free", "uv_mutex_*", "uv_rwlock_*", "uv_cond_*",
    "ngx_alloc", "ngx_calloc", "ngx_memalign", "ngx_p*alloc*",
    "av_*alloc", "av_mallocz", "av_*alloc_array", "av_free", "av_freep",
    /* C++ libraries */
    "llvm::safe_*alloc", "llvm::allocate_buffer", "llvm::deallocate_buffer",
    "llvm::SmallVector*::*", "llvm::MallocAllocator::*", "llvm::BumpPtrAllocatorImpl::*",
    "absl::*", "boost::*", "folly::*", "Eigen::internal::*alloc*", "QArrayData::*",
    "rocksdb::ReadLock::*", "rocksdb::WriteLock::*",
    /* Classes that are named as locks and their guards */
    "*[mM]utex::*", "*MutexLock::*", "*MutexLocker::*", "*MutexGuard::*", "*LockGuard::*",
    "*ScopedLock::*", "*Spin[lL]ock::*", "*R[wW]Lock::*", "*CondVar::*"};

static const char *const rust_crates[] = {"core::*", "alloc::*", "std::*", "hashbrown::*",
                                          "parking_lot*::*", "lock_api::*"};
/* clang-format on */

static char *named;

static void check(const char *source, const char *patterns)
{
    for (struct mp_pattern pattern; mp_patterns_next(&patterns, &pattern);) {
        bool is_name = !pattern.set && !pattern.file.length && !pattern.purpose.role;
        if (!is_name || pattern.fault)
            mp_die("%s: cannot use '%.*s': %s", source, (int)pattern.text.length, pattern.text.at,
                   is_name ? pattern.fault : "write NAME, OBJECT:NAME or -PATTERN, without @");
    }
}

void mp_name_wrappers(const char *patterns)
{
    check("--wrappers", patterns);
    mp_append(&named, "%s%s", named ? "\n" : "", patterns);
}

const char *mp_named_wrappers(void)
{
    return named;
}

static const char variable[] = "MONITORPROF_WRAPPERS";

void mp_check_wrappers_variable(void)
{
    check(variable, getenv(variable));
}

/* The last pattern that matches decides. */
static enum mp_owner apply(const char *patterns, const char *object,
                           const struct mp_function_names *names, enum mp_owner owner)
{
    for (struct mp_pattern pattern; mp_patterns_next(&patterns, &pattern);)
        if (mp_pattern_matches_object(&pattern, object) && mp_pattern_matches_name(&pattern, names))
            owner = pattern.excludes ? MP_OWNER_USER : MP_OWNER_WRAPPER;
    return owner;
}

/* C++ programs have namespaces such as `core` too. */
static bool is_rust(const char *symbol)
{
    char *hash = mp_rust_hash(symbol);
    bool is = hash || mp_after(symbol, "_R");
    free(hash);
    return is;
}

/* In `<TYPE as TRAIT>::f` the type decides, unless it is no crate's: `T`, `str`, `[u8]`. */
static bool is_rusts_library(const char *name)
{
    if (*name == '<') {
        const char *as = strstr(name, " as "), *path = strstr(name, "::");
        name = as && (!path || path > as) ? as + strlen(" as ") : name + strspn(name, "<&[(");
    }
    return mp_matches_any(name, rust_crates, MP_COUNT(rust_crates));
}

static bool is_runtime(const struct mp_named_frame *frame)
{
    return frame->shim ||
           mp_matches_any(frame->object, runtime_objects, MP_COUNT(runtime_objects)) ||
           mp_matches_any(frame->name, runtime_names, MP_COUNT(runtime_names)) ||
           mp_matches_any(frame->file, runtime_files, MP_COUNT(runtime_files)) ||
           (frame->symbol && is_rust(frame->symbol) && is_rusts_library(frame->name));
}

enum mp_owner mp_frame_owner(const struct mp_named_frame *frame)
{
    char *plain = mp_plain_name(frame->name);
    enum mp_owner owner = is_runtime(frame) ? MP_OWNER_RUNTIME
                          : frame->has_name && mp_matches_any(plain, wrappers, MP_COUNT(wrappers))
                              ? MP_OWNER_WRAPPER
                              : MP_OWNER_USER;
    struct mp_function_names names = {.symbol = frame->symbol ? frame->symbol : frame->name,
                                      .qualified = frame->name,
                                      .plain = plain};
    owner = apply(getenv(variable), frame->object, &names, owner);
    owner = apply(named, frame->object, &names, owner);
    free(plain);
    return owner;
}

/* Stripping leaves a library's wrapper its name, and takes that of the function behind it. */
static bool serves_wrapper(const struct mp_named_frame *frame, const struct mp_named_frame *caller)
{
    return !frame->has_name && caller->owner == MP_OWNER_WRAPPER &&
           caller->lineage == frame->lineage;
}

size_t mp_origin_among(const struct mp_named_frame *const *frames, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (frames[i]->owner == MP_OWNER_USER &&
            !(i + 1 < count && serves_wrapper(frames[i], frames[i + 1])))
            return i;
        /* Beyond it is only _start, which a stripped program does not name. */
        if (mp_after(frames[i]->name, "__libc_start_main"))
            count = i + 1;
    }
    size_t first = 0;
    while (first + 1 < count && (frames[first]->shim || frames[first]->owner == MP_OWNER_USER))
        first++;
    return first;
}
