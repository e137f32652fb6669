#include "attach/refusals.h"

#include "attach/claim.h"
#include "attach/libc.h"
#include "attach/visit.h"
#include "base/compiler.h"
#include "base/text.h"
#include "launch/sanitizers.h"
#include "remote/objects.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

bool mp_despite_seccomp;

static char *explain_no_permission(int pid, const char *status)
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
    /* This asks for the same permission as tracing does. */
    int memory = mp_open_in_proc(pid, "mem", O_RDWR);
    if (memory < 0)
        return explain_no_permission(pid, status);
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

static char *refusal_by_program(int pid)
{
    int fd = mp_open_in_proc(pid, "exe", O_RDONLY);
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

static char *refusal_by_recording(int pid)
{
    struct mp_claim claim = mp_claim_of(pid);
    char *refusal = NULL;
    if (claim.is_of_other_release)
        refusal = mp_strdup("another release of measure.so is recording it");
    else if (claim.dump && !claim.is_detaching)
        refusal = mp_sprintf(
            "it is being recorded in %s; steer that with 'monitorprof ctl', or end it with "
            "'monitorprof ctl FILE detach'",
            claim.dump);
    free(claim.dump);
    return refusal;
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
    refusal = refusal_by_program(pid);
    refusal = refusal ? refusal : mp_find_refusal_by_libc(pid);
    refusal = refusal ? refusal : refusal_by_recording(pid);
    if (!refusal && !mp_despite_seccomp && mp_most_filters(pid) > mp_shared_filters(pid))
        refusal = mp_strdup(
            "it has a seccomp filter, which may kill it for a system call of ours; if the filter "
            "only refuses calls, as Docker's does, add --despite-seccomp");
    return refusal;
}
