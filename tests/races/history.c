#include "history.h"

#include "profile/view.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LARGEST_STATE = 4 << 20, PAGE_WORDS = 512 };

struct subject {
    pid_t pid, tid;
    int go;
    const struct mp_state *state;
};

static const struct mp_state *map_and_remove(const char *folder)
{
    char *pattern = mp_sprintf("%s/*", folder);
    glob_t found;
    cr_assert(!glob(pattern, 0, NULL, &found) && found.gl_pathc == 1);
    int fd = open(found.gl_pathv[0], O_RDWR);
    struct mp_state *state = mmap(NULL, LARGEST_STATE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    cr_assert(state != MAP_FAILED);
    /*
     * In single steps every call would be a stall. Moving one to its cell takes two stores, and
     * between those it counts twice.
     */
    if (state->kernel_tick_ns)
        state->kernel_tick_ns = UINT32_MAX;
    close(fd);
    unlink(found.gl_pathv[0]);
    rmdir(folder);
    globfree(&found);
    free(pattern);
    return state;
}

static struct subject start_subject(char *setting)
{
    char folder[] = P_tmpdir "/monitorprof-races-XXXXXX", dump[] = P_tmpdir "/monitorprof-XXXXXX";
    int in[2], out[2];
    cr_assert(mkdtemp(folder) && !close(mkstemp(dump)));
    cr_assert(!pipe2(in, O_CLOEXEC) && !pipe2(out, O_CLOEXEC));
    char *environment[] = {mp_sprintf("LD_PRELOAD=%s", getenv("MEASURE")),
                           mp_sprintf("MONITORPROF_STATE_DIR=%s", folder),
                           mp_sprintf("MONITORPROF_OUTPUT=%s", dump),
                           "LD_BIND_NOW=1",
                           "MONITORPROF_SLOW=1000s", /* unwinding takes too many steps */
                           setting,
                           NULL};
    char *command[] = {getenv("SUBJECT"), NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, in[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, out[1], STDOUT_FILENO);
    struct subject subject = {.go = in[1]};
    cr_assert(command[0] &&
              !posix_spawn(&subject.pid, command[0], &actions, NULL, command, environment));
    posix_spawn_file_actions_destroy(&actions);
    for (int i = 0; i < 3; i++)
        free(environment[i]);
    close(in[0]);
    close(out[1]);
    cr_assert_eq(read(out[0], &subject.tid, sizeof subject.tid), sizeof subject.tid);
    close(out[0]);
    subject.state = map_and_remove(folder);
    unlink(dump);
    return subject;
}

static void note_changes(struct history *history, const struct mp_state *state, uint64_t *copy)
{
    const uint64_t *words = (const uint64_t *)state;
    size_t before = history->changes.count, used = state->used / sizeof *words;
    cr_assert_lt(used + PAGE_WORDS, LARGEST_STATE / sizeof *words);
    for (size_t page = 0; page < used; page += PAGE_WORDS) {
        if (!memcmp(words + page, copy + page, PAGE_WORDS * sizeof *words))
            continue;
        for (size_t i = page; i < page + PAGE_WORDS; i++)
            if (words[i] != copy[i])
                *MP_PUSH(history->changes) = (struct change){i, copy[i] = words[i], false};
    }
    if (history->changes.count > before)
        history->changes.items[history->changes.count - 1].ends_step = true;
}

static uint64_t calibrating_calls(const struct mp_state *state)
{
    struct mp_view view = mp_view_of((void *)state, LARGEST_STATE);
    const struct mp_thread *stand_in = MP_VIEW(&view, struct mp_thread, state->stand_in);
    return stand_in ? stand_in->ring_head : 0;
}

struct history record_history(char *setting)
{
#ifndef __x86_64__
    cr_skip_test("single steps never get through a load-linked, store-conditional loop");
#endif
    struct subject subject = start_subject(setting);
    if (ptrace(PTRACE_SEIZE, subject.tid, NULL, PTRACE_O_EXITKILL)) {
        int error = errno;
        kill(subject.pid, SIGKILL);
        cr_skip_test("cannot trace a child: %s", strerror(error));
    }
    int status;
    ptrace(PTRACE_INTERRUPT, subject.tid, NULL, NULL);
    waitpid(subject.tid, &status, __WALL);
    close(subject.go);

    struct history history = {.first = mp_allocate(1, LARGEST_STATE)};
    uint64_t *copy = mp_allocate(1, LARGEST_STATE);
    memcpy(history.first, subject.state, subject.state->used);
    memcpy(copy, history.first, LARGEST_STATE);
    for (uint64_t seen = calibrating_calls(subject.state); WIFSTOPPED(status);) {
        /* A round of calibration would take minutes in single steps. A system call ends it. */
        bool is_calibrating = calibrating_calls(subject.state) != seen;
        ptrace(is_calibrating ? PTRACE_SYSCALL : PTRACE_SINGLESTEP, subject.tid, NULL, NULL);
        cr_assert_eq(waitpid(subject.tid, &status, __WALL), subject.tid);
        note_changes(&history, subject.state, copy);
        if (is_calibrating)
            seen = calibrating_calls(subject.state);
    }
    waitpid(subject.pid, NULL, 0);
    history.size = subject.state->used;
    munmap((void *)subject.state, LARGEST_STATE);
    free(copy);
    return history;
}
