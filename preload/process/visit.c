#include "process/visit.h"

#include "base/sys.h"
#include "base/text.h"
#include "bind/journal.h"
#include "bind/running.h"
#include "loader/dynamic.h"
#include "process/environment.h"
#include "process/lifecycle.h"
#include "process/run.h"
#include "process/transfer.h"
#include "profile/recorded.h"
#include "runtime/clock.h"
#include "runtime/next.h"
#include "runtime/registry.h"
#include "runtime/settings.h"
#include "runtime/storage.h"
#include "visit/loader_lock.h"
#include "visit/mailbox.h"

enum { MOST_ARGUMENTS = 64, LOCK_PATIENCE_NS = 500 * 1000, NS_PER_S = 1000 * 1000 * 1000 };

static void serve(void);

/* Between MP_STEP_ASK and MP_STEP_SETTLE. */
static bool is_beginning;
static pthread_mutex_t *lock; /* the loader's */

MP_EXPORT struct mp_mailbox monitorprof_mailbox = {.serve = serve,
                                                   .finish_transfer = mp_finish_transfer,
                                                   .transfer_start = __start_mp_transfer,
                                                   .transfer_end = __stop_mp_transfer,
                                                   .journal = &mp_journal};
/* Its own name may be bound to that of another copy. */
static struct mp_mailbox mailbox __attribute__((alias("monitorprof_mailbox")));

static enum mp_answer fail(struct mp_letter *letter, const char *reason)
{
    mp_format(letter->failure, sizeof letter->failure, "%s", reason);
    return MP_ANSWER_FAILED;
}

/* Returns where the list ends: at an empty string, or at `end`. */
static char *split(char *at, const char *end, char **items, size_t most)
{
    size_t count = 0;
    for (; at < end && *at; at += mp_length(at) + 1)
        if (count < most)
            items[count++] = at;
    items[count] = NULL;
    return at;
}

static enum mp_answer begin(struct mp_letter *letter)
{
    /* Children's environments will point into it. */
    char *kept = mailbox.text + MP_MAILBOX_TEXT_SIZE;
    static char *settings[MP_MOST_ADDED_VARIABLES], *arguments[MOST_ARGUMENTS + 1];
    if (mp_state != &mp_blank_state && mp_load(&mp_state->ending) != MP_ENDING_DETACH) {
        mp_format(letter->failure, sizeof letter->failure, "%s",
                  (const char *)mp_at(mp_state->dump_path));
        return MP_ANSWER_RECORDING;
    }
    if (mp_state != &mp_blank_state || mp_journal.edit_count)
        return MP_ANSWER_LEFTOVERS;
    mp_copy(kept, mailbox.text, letter->text_size);
    const char *library = kept, *end = kept + letter->text_size;
    char *rest = split(kept + mp_length(library) + 1, end, settings, MP_COUNT(settings) - 1);
    split(rest + 1, end, arguments, MOST_ARGUMENTS);
    mp_run.id = letter->run;
    mp_run.started_us = letter->started_us;
    mp_copy(mp_run.secret, letter->secret, sizeof mp_run.secret);
    mp_run.dump_is_out_of_reach = !letter->dump_is_in_reach;
    const char *obstacle = mp_begin_visit(arguments, settings, *library ? library : NULL);
    return obstacle ? fail(letter, obstacle) : MP_ANSWER_DONE;
}

/* Nothing has been recorded yet, so the image may as well start now, with all functions at once. */
static void start_recording(void)
{
    for (uint32_t probe = 0; probe < mp_state->function_count; probe++) {
        struct mp_function *function = mp_function_of(probe);
        if (!function->is_added)
            continue;
        function->listed = 1;
        function->off = function->is_added = 0;
    }
    mp_clock_start_image();
    mp_clock_measure_rate();
    mp_state->recorded = mp_recorded_word(0, 0, mp_settings.paused);
    mp_store_release(&mp_state->paused, mp_settings.paused);
}

static enum mp_answer bind(struct mp_letter *letter)
{
    if (!mp_image.stamp || mp_load(&mp_state->ending) != MP_ENDING_NONE)
        return fail(letter, "it is not being recorded");
    switch (letter->step) {
    case MP_STEP_ASK:
        is_beginning = true;
        mp_format(mailbox.text, MP_MAILBOX_TEXT_SIZE, "%s", mp_settings.functions);
        letter->buffer = (uintptr_t)mp_running_ask(mailbox.text, &letter->buffer_size);
        break;
    case MP_STEP_ASK_MORE:
        is_beginning = false;
        if (!mp_add_patterns(mailbox.text))
            return fail(letter, "its list of patterns is full");
        letter->buffer = (uintptr_t)mp_running_ask(mailbox.text, &letter->buffer_size);
        break;
    case MP_STEP_MAKE_ROOM:
        letter->buffer = (uintptr_t)mp_running_make_room(letter->buffer_size);
        return letter->buffer ? MP_ANSWER_DONE : fail(letter, "it has no memory for the plan");
    case MP_STEP_CARRY_OUT:
        mp_running_carry_out();
        break;
    default:
        mp_running_settle();
        if (is_beginning)
            start_recording();
        is_beginning = false;
    }
    return MP_ANSWER_DONE;
}

static enum mp_answer take_step(struct mp_letter *letter)
{
    if (letter->image && letter->image != mp_state->image)
        return fail(letter, "it is no longer recorded in that dump");
    switch (letter->step) {
    case MP_STEP_OPEN:
        /* With room behind it for the settings of a visit. */
        return mp_map_once((void **)&mailbox.text, 2 * (size_t)MP_MAILBOX_TEXT_SIZE)
                   ? MP_ANSWER_DONE
                   : fail(letter, "it is out of memory");
    case MP_STEP_BEGIN:
        return begin(letter);
    case MP_STEP_END:
        mp_end_visit();
        return MP_ANSWER_DONE;
    case MP_STEP_RELEASE:
        mp_release_bindings(letter->pinned, MP_COUNT(letter->pinned));
        mp_release_visit();
        return MP_ANSWER_DONE;
    default:
        return bind(letter);
    }
}

static pthread_mutex_t *find_loader_lock(void)
{
    for (const struct link_map *at = mp_first_object(); at; at = at->l_next) {
        const ElfW(Sym) *symbol = mp_dynamic_symbol(at, MP_LOADER_STATE_SYMBOL);
        char *state = symbol ? (char *)at->l_addr + symbol->st_value : NULL;
        long offset = symbol ? mp_loader_lock_offset(state, symbol->st_size) : -1;
        if (offset >= 0)
            return (pthread_mutex_t *)(state + offset);
    }
    return NULL;
}

/* Not for long: its holder may be waiting for something that this thread has. */
static enum mp_answer take_step_with_lock(struct mp_letter *letter)
{
    __typeof__(pthread_mutex_timedlock) *take = mp_next[MP_PROBE_pthread_mutex_timedlock];
    __typeof__(pthread_mutex_unlock) *give_up = mp_next[MP_PROBE_pthread_mutex_unlock];
    uint64_t ns = mp_sys_clock_ns(CLOCK_REALTIME) + LOCK_PATIENCE_NS;
    if (take(lock, &(struct timespec){(long)(ns / NS_PER_S), (long)(ns % NS_PER_S)}))
        return MP_ANSWER_AGAIN;
    /* At 2, this thread was inside the loader. */
    enum mp_answer answer = lock->__data.__count == 1 ? take_step(letter) : MP_ANSWER_AGAIN;
    give_up(lock);
    return answer;
}

static enum mp_answer answer(struct mp_letter *letter)
{
    if (mp_self.busy)
        return MP_ANSWER_AGAIN;
    struct mp_aside aside;
    mp_step_aside(&aside);
    int errno_before = errno;
    /* There is no real function if measure.so was opened for its regions. */
    if (!lock && mp_next[MP_PROBE_pthread_mutex_timedlock])
        lock = find_loader_lock();
    enum mp_answer result =
        lock ? take_step_with_lock(letter)
             : fail(letter, "it records regions only, or its loader is not one that is known");
    errno = errno_before;
    mp_step_back(&aside);
    if (letter->step == MP_STEP_BEGIN && result == MP_ANSWER_DONE)
        mp_calibrate_image();
    return result;
}

/* All signals are blocked. If the visitor has died, this returns through a signal frame. */
static void serve(void)
{
    if (mp_exchange(&mailbox.is_serving, 1))
        return;
    int signal = mailbox.letter.signal;
    mailbox.letter.answer = answer(&mailbox.letter);
    mp_store_release(&mailbox.is_serving, 0);
    if (signal && !mp_sys(SYS_tgkill, mp_sys(SYS_getpid, 0), mp_sys(SYS_gettid, 0), signal))
        mp_sys_restore_signals(~(UINT64_C(1) << (signal - 1)));
}

void mp_visit_forked(void)
{
    /* glibc frees the loader's lock in a child, but not the next one, which guards its list. */
    if (mailbox.is_serving && lock)
        lock[1] = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    if (mailbox.is_serving || mp_journal.changes_under_way)
        mailbox.is_serving = mp_journal.changes_under_way = 0;
}
