#include "runtime/planner.h"

#include "arch_thread.h"
#include "base/guarded_open.h"
#include "base/sys.h"
#include "base/text.h"
#include "plans/cache.h"
#include "runtime/context.h"
#include "runtime/helper.h"
#include "runtime/sandbox.h"
#include "runtime/settings.h"

#include <dlfcn.h>
#include <limits.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_SIZE = 64 * 1024, VARIABLE_SIZE = 2 * PATH_MAX, CANNOT_RUN = 126 };

static char planner_path[PATH_MAX];
static uint64_t filters_at_start;
static struct stat own_file;

struct launch {
    const char **arguments;
    const char *cache; /* the folder, or NULL */
    int output;
    char *stacks, *variable;
    long parent; /* of the child that is being started */
    volatile long error;
};

/* The name under which measure.so was loaded may be relative, or a link from another folder. */
static void find_planner(void)
{
    Dl_info self = {.dli_fname = mp_settings.library};
    if (!mp_settings.attached && !dladdr(planner_path, &self))
        return;
    char link[32];
    int fd = mp_sys_open(self.dli_fname, O_PATH, 0);
    mp_format(link, sizeof link, "/proc/self/fd/%d", fd);
    if (mp_sys(SYS_readlinkat, AT_FDCWD, link, planner_path, sizeof planner_path - 1) < 0)
        mp_format(planner_path, sizeof planner_path, "%s", self.dli_fname);
    if (fd >= 0)
        mp_sys_close(fd);
    mp_sys(SYS_newfstatat, AT_FDCWD, planner_path, &own_file, 0);
    size_t folder = mp_base_name(planner_path) - planner_path;
    mp_format(planner_path + folder, sizeof planner_path - folder, "monitorprof/planner");
}

static long check_owner(const char *path)
{
    struct stat file = {0};
    long error = mp_sys(SYS_newfstatat, AT_FDCWD, path, &file, AT_SYMLINK_NOFOLLOW);
    return error || file.st_uid == own_file.st_uid || mp_is_trusted_owner(file.st_uid)
               ? error
               : -MP_EFOREIGN;
}

/* measure.so may have been copied, alone, into a folder where anyone can add to it. */
static long check_planner(char *scratch)
{
    int folder_length = (int)(mp_base_name(planner_path) - planner_path) - 1;
    mp_format(scratch, STACK_SIZE, "%.*s", folder_length, planner_path);
    long error = check_owner(scratch);
    return error ? error : check_owner(planner_path);
}

static uint64_t seccomp_filters(char *scratch)
{
    static const char *const fields[] = {"\nSeccomp_filters:\t", "\nSeccomp:\t"};
    mp_sys_read_file("/proc/thread-self/status", scratch, STACK_SIZE);
    uint64_t count = 0;
    for (size_t i = 0; i < 2 && !count; i++) {
        const char *line = mp_find(scratch, fields[i]);
        if (line)
            mp_parse_number(line + mp_length(fields[i]), 10, &count);
    }
    return count;
}

static int exit_code(int status)
{
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static void die_with_parent(const struct launch *launch)
{
    mp_sys(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
    /* It may have gone already. */
    if (mp_sys(SYS_getppid, 0) != launch->parent)
        mp_sys(SYS_exit, CANNOT_RUN);
}

static void become_planner(void *context)
{
    struct launch *launch = context;
    /* With no other variable it inherits no preload, and asks no debuginfod server. */
    const char *environment[] = {*launch->variable ? launch->variable : NULL, NULL};
    die_with_parent(launch);
    if (launch->output != STDOUT_FILENO)
        mp_sys(SYS_dup3, launch->output, STDOUT_FILENO, 0);
    mp_sys(SYS_fcntl, STDOUT_FILENO, F_SETFD, 0);
    mp_sys_close(STDERR_FILENO);
    launch->error = mp_sys(SYS_execve, planner_path, launch->arguments, environment);
    mp_sys(SYS_exit, CANNOT_RUN);
}

/* Returns the child's exit code. Valgrind and QEMU know no other use of CLONE_VM than vfork's. */
static int run_child(void (*body)(void *), struct launch *launch, char *stack, int exit_signal)
{
    int status = 0;
    launch->parent = mp_sys(SYS_getpid, 0);
    long child = mp_arch_start_thread(CLONE_VM | CLONE_VFORK | exit_signal, stack + STACK_SIZE,
                                      NULL, 0, body, launch);
    if (child < 0)
        launch->error = child;
    while (child > 0 && mp_sys(SYS_wait4, child, &status, __WALL, NULL) == -EINTR) {
    }
    return exit_code(status);
}

/* execve() makes any child an ordinary one again, so the planner must be a grandchild. */
static void stand_between(void *context)
{
    struct launch *launch = context;
    const uint64_t default_action[4] = {(uintptr_t)SIG_DFL};
    die_with_parent(launch);
    mp_sys(SYS_rt_sigaction, SIGCHLD, default_action, NULL, sizeof(uint64_t));
    mp_sys(SYS_exit, run_child(become_planner, launch, launch->stacks + STACK_SIZE, SIGCHLD));
}

/* On a thread of its own, since one that waits for such a child can do nothing else. */
static long run_planner(void *context)
{
    struct launch *launch = context;
    const uint64_t every_signal = UINT64_MAX;
    mp_sys(SYS_rt_sigprocmask, SIG_BLOCK, &every_signal, NULL, sizeof every_signal);
    return run_child(stand_between, launch, launch->stacks, 0);
}

/* Lets the pending signals act that the program neither blocks nor handles. */
static void take_unhandled_signals(void)
{
    uint64_t pending = 0, unhandled = 0;
    if (mp_survives(SYS_rt_sigpending, 0, 0, 0))
        mp_sys(SYS_rt_sigpending, &pending, sizeof pending);
    for (pending &= ~mp_self.signals; pending; pending &= pending - 1) {
        uint64_t action[4] = {(uintptr_t)SIG_IGN};
        mp_sys(SYS_rt_sigaction, __builtin_ctzl(pending) + 1, NULL, action, sizeof pending);
        unhandled |= action[0] == (uintptr_t)SIG_DFL ? pending & -pending : 0;
    }
    if (unhandled) {
        mp_sys(SYS_rt_sigprocmask, SIG_UNBLOCK, &unhandled, NULL, sizeof unhandled);
        mp_sys(SYS_rt_sigprocmask, SIG_BLOCK, &unhandled, NULL, sizeof unhandled);
    }
}

static void collect(struct launch *launch, struct mp_planner_reply *reply)
{
    long status = mp_run_on_thread(run_planner, launch, take_unhandled_signals);
    if (status < 0)
        launch->error = status;
    if (launch->error)
        return;
    long size = mp_sys(SYS_lseek, launch->output, 0, SEEK_END);
    if (status || size <= 0) {
        mp_format(reply->failure, sizeof reply->failure, "%s failed with status %ld", planner_path,
                  status);
        return;
    }
    long bytes = mp_sys(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, launch->output, 0);
    if (mp_sys_failed(bytes)) {
        launch->error = bytes;
        return;
    }
    reply->bytes = (char *)bytes;
    reply->size = reply->mapped_size = size;
}

static bool recall(const struct launch *launch, struct mp_planner_reply *reply)
{
    struct mp_cached_plan plan = mp_fetch_plan(launch->cache, launch->arguments);
    reply->bytes = plan.bytes;
    reply->size = plan.reply_size;
    reply->mapped_size = plan.mapped_size;
    return reply->bytes;
}

static void ask(struct launch *launch, struct mp_planner_reply *reply)
{
    if (mp_settings.attached && !mp_settings.library) {
        mp_format(reply->failure, sizeof reply->failure,
                  "the planner is out of the process's reach; for functions, 'monitorprof ctl FILE "
                  "add' makes up for it");
        return;
    }
    uint64_t filters = seccomp_filters(launch->stacks);
    if (!planner_path[0]) {
        find_planner();
        filters_at_start = filters;
    }
    if (filters != filters_at_start || mp_is_sandboxed()) {
        mp_format(reply->failure, sizeof reply->failure,
                  "the program has installed a seccomp filter, which might kill it for starting "
                  "the planner");
        return;
    }
    launch->arguments[0] = planner_path;
    if ((launch->error = check_planner(launch->stacks)) || (launch->cache && recall(launch, reply)))
        return;
    if (!mp_survives(SYS_memfd_create, 0, 0, 0)) {
        mp_format(reply->failure, sizeof reply->failure,
                  "a seccomp filter forbids memfd_create or clone, which the planner needs");
        return;
    }
    if (launch->cache)
        mp_format(launch->variable, VARIABLE_SIZE, MP_CACHE_VARIABLE "=%s", launch->cache);
    launch->output = (int)mp_sys(SYS_memfd_create, "monitorprof-plan", MFD_CLOEXEC);
    if (launch->output < 0) {
        launch->error = launch->output;
        return;
    }
    collect(launch, reply);
    mp_sys_close(launch->output);
}

static bool obtain(const char **arguments, const char *cache, struct mp_planner_reply *reply)
{
    const size_t size = 2 * STACK_SIZE + VARIABLE_SIZE;
    mp_zero(reply, sizeof *reply);
    long stacks =
        mp_sys(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct launch launch = {.arguments = arguments,
                            .cache = cache,
                            .output = -1,
                            .stacks = (char *)stacks,
                            .variable = (char *)stacks + size - VARIABLE_SIZE,
                            .error = mp_sys_failed(stacks) ? stacks : 0};
    if (!launch.error) {
        ask(&launch, reply);
        mp_sys(SYS_munmap, stacks, size);
    }
    if (launch.error)
        mp_format(reply->failure, sizeof reply->failure, "cannot run %s: %s", planner_path,
                  launch.error == -EAGAIN ? "too many processes (ulimit -u)"
                                          : mp_error_text(launch.error));
    return reply->bytes;
}

bool mp_planner_ask(const char **arguments, struct mp_planner_reply *reply)
{
    return obtain(arguments, NULL, reply);
}

bool mp_planner_ask_or_recall(const char **arguments, struct mp_planner_reply *reply)
{
    return obtain(arguments, mp_settings.cache_dir, reply);
}

void mp_planner_release(struct mp_planner_reply *reply)
{
    if (reply->bytes)
        mp_sys(SYS_munmap, reply->bytes, reply->mapped_size);
    reply->bytes = NULL;
}
