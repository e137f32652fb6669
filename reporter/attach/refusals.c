#include "attach/refusals.h"

#include "attach/visit.h"
#include "base/compiler.h"
#include "base/text.h"
#include "launch/sanitizers.h"
#include "profile/state.h"
#include "remote/objects.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

bool mp_despite_seccomp;

static int open_in_proc(int pid, const char *name, int flags)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/%s", mp_living_thread(pid), name);
    return open(path, flags | O_CLOEXEC);
}

static char *explain_no_leave(int pid, const char *status)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/mem", pid);
    struct stat memory;
    unsigned long user = strtoul(mp_status_field(status, "Uid"), NULL, 10);
    if (user != geteuid())
        return mp_sprintf("it belongs to user %lu; run this as that user, or as root", user);
    if (!stat(path, &memory) && memory.st_uid != user)
        return mp_strdup("it has changed its user, has privileges or is not dumpable, so only root "
                         "may trace it");
    char *yama = mp_proc_file(pid, NULL, "../sys/kernel/yama/ptrace_scope");
    long scope = yama ? strtol(yama, NULL, 10) : 0;
    free(yama);
    if (scope >= 3)
        return mp_strdup(
            "Yama forbids all tracing until the next boot (kernel.yama.ptrace_scope is 3); "
            "start it with 'monitorprof record'");
    if (scope)
        return mp_sprintf(
            "Yama forbids tracing it (kernel.yama.ptrace_scope is %ld); run this as root, "
            "or have root run 'sysctl kernel.yama.ptrace_scope=0'",
            scope);
    return mp_strdup(
        "tracing it is not permitted: it has other groups or capabilities, or a security "
        "module forbids it; run this as root, in a container with CAP_SYS_PTRACE");
}

static char *refusal_by_status(int pid, const char *status)
{
    int leader = (int)mp_status_number(status, "Tgid", 10),
        tracer = (int)mp_status_number(status, "TracerPid", 10);
    if (!status || !mp_start_time(pid))
        return mp_strdup(status ? "it has ended" : "there is no such process");
    if (leader != pid)
        return mp_sprintf("that is a thread of process %d; name the process", leader);
    if (pid == getpid())
        return mp_strdup("that is this command");
    if (!*mp_status_field(status, "VmSize"))
        return mp_strdup("it has no memory: it is ending, or is a thread of the kernel");
    if (*mp_status_field(status, "State") == 'T')
        return mp_sprintf("it is stopped; continue it with 'kill -CONT %d'", pid);
    /* This asks for the same leave as tracing does. */
    int memory = open_in_proc(pid, "mem", O_RDWR);
    if (memory < 0)
        return explain_no_leave(pid, status);
    /* Another visitor holds this lock while it traces, and is waited for. */
    bool is_visited = flock(memory, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;
    char *later = tracer && !is_visited ? mp_proc_file(pid, NULL, "status") : NULL;
    tracer = (int)mp_status_number(later, "TracerPid", 10);
    free(later);
    close(memory);
    if (tracer)
        return mp_sprintf(
            "process %d is tracing it, as a debugger or strace does; detach that first", tracer);
    if (mp_status_number(status, "Seccomp", 10) == SECCOMP_MODE_STRICT)
        return mp_strdup(
            "it is in seccomp's strict mode, in which any system call of ours would kill it");
    if (mp_after(mp_status_field(status, "x86_Thread_features"), "shstk"))
        return mp_strdup("it has a shadow stack, which a borrowed thread would break; start it "
                         "with 'monitorprof record'");
    return NULL;
}

char *mp_find_refusal_to_trace(int pid)
{
    char *status = mp_proc_file(mp_living_thread(pid), NULL, "status"),
         *refusal = refusal_by_status(pid, status);
    free(status);
    return refusal;
}

static const struct mp_mapping *find_mapping(const mp_mappings *mappings, const char *glob)
{
    MP_EACH (mapping, *mappings)
        if (!fnmatch(glob, mp_base_name(mapping->path), 0))
            return mapping;
    return NULL;
}

static char *refusal_by_program(int pid)
{
    int fd = open_in_proc(pid, "exe", O_RDONLY);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    char *refusal = NULL, *sanitizer = elf ? mp_sanitizer_obstacle("it", elf) : NULL;
    if (elf && gelf_getclass(elf) != ELFCLASS64)
        refusal = mp_strdup("it is a 32-bit program");
    else if (sanitizer)
        refusal = mp_strdup("it is built with a sanitizer, whose verdicts we could change; start "
                            "it with 'monitorprof record'");
    free(sanitizer);
    elf_end(elf);
    if (fd >= 0)
        close(fd);
    return refusal;
}

static char *refusal_by_objects(const mp_mappings *mappings)
{
    if (find_mapping(mappings, "ld-musl-*") || find_mapping(mappings, "libc.so"))
        return mp_strdup("it uses musl, and measure.so needs glibc; use a build for glibc");
    if (find_mapping(mappings, "vgpreload_core-*"))
        return mp_strdup("it runs under valgrind");
    bool is_old = find_mapping(mappings, "libc-2.*");
    if (!is_old && !find_mapping(mappings, "libc.so.6*"))
        return mp_strdup("it is statically linked, or has no glibc, so nothing can load "
                         "measure.so; link it dynamically");
    if (is_old && !find_mapping(mappings, "libpthread[.-]*"))
        return mp_strdup(
            "its glibc is older than 2.34 and it has no libpthread, which would change what "
            "its locks do; start it with 'monitorprof record'");
    return NULL;
}

/* The dump that it is being recorded in, for the caller to free: "" by another release, or NULL. */
static char *find_dump(int pid, const mp_mappings *mappings)
{
    const struct mp_mapping *mapping = find_mapping(mappings, "monitorprof-*.state");
    /* top and ctl map the states of others. */
    int memory =
        mapping && find_mapping(mappings, "*measure*") ? open_in_proc(pid, "mem", O_RDONLY) : -1;
    if (memory < 0)
        return NULL;
    struct mp_state state = {0};
    char dump[PATH_MAX] = "";
    bool is_recorded =
        pread(memory, &state, sizeof state, (off_t)mapping->start) < 0 ||
        state.layout != MP_STATE_LAYOUT ||
        (state.ending != MP_ENDING_DETACH &&
         pread(memory, dump, sizeof dump - 1, (off_t)(mapping->start + state.dump_path)) > 0);
    close(memory);
    return is_recorded ? mp_strdup(dump) : NULL;
}

static char *refusal_by_recording(int pid, const mp_mappings *mappings)
{
    char *dump = find_dump(pid, mappings), *refusal = NULL;
    if (dump && *dump)
        refusal = mp_sprintf(
            "it is being recorded in %s; steer that with 'monitorprof ctl', or end it with "
            "'monitorprof ctl FILE detach'",
            dump);
    else if (dump)
        refusal = mp_strdup("another release of measure.so is recording it");
    free(dump);
    return refusal;
}

bool mp_is_recorded_in(int pid, const char *dump)
{
    mp_mappings mappings = mp_mappings_of(pid);
    char *its = find_dump(pid, &mappings);
    bool is_same = its && !strcmp(its, dump);
    free(its);
    mp_mappings_free(&mappings);
    return is_same;
}

uint64_t mp_shared_filters(int pid)
{
    char *ours = mp_proc_file(getpid(), NULL, "status");
    uint64_t filters = mp_status_number(ours, "Seccomp_filters", 10);
    free(ours);
    return filters && mp_sees_same_file(pid, "/") ? filters : 0;
}

uint64_t mp_most_filters(int pid)
{
    uint64_t most = 0;
    mp_pids threads = mp_threads_of(pid);
    MP_EACH (tid, threads) {
        char *status = mp_proc_file(pid, NULL, "task/%d/status", *tid);
        most = MP_MAX(most, mp_seccomp_filters(status));
        free(status);
    }
    free(threads.items);
    return most;
}

char *mp_find_refusal(int pid)
{
    char *refusal = mp_find_refusal_to_trace(pid);
    if (refusal)
        return refusal;
    mp_mappings mappings = mp_mappings_of(pid);
    refusal = refusal_by_program(pid);
    refusal = refusal ? refusal : refusal_by_objects(&mappings);
    refusal = refusal ? refusal : refusal_by_recording(pid, &mappings);
    mp_mappings_free(&mappings);
    if (!refusal && !mp_despite_seccomp && mp_most_filters(pid) > mp_shared_filters(pid))
        refusal = mp_strdup(
            "it has a seccomp filter, which may kill it for a system call of ours; if the filter "
            "only refuses calls, as Docker's does, add --despite-seccomp");
    return refusal;
}
