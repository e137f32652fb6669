#include "process/lifecycle.h"

#include "base/sys.h"
#include "base/text.h"
#include "bind/bind.h"
#include "bind/exports.h"
#include "bind/patch.h"
#include "bind/redirects.h"
#include "bind/running.h"
#include "features/events/events.h"
#include "features/events/feature.h"
#include "features/frees/frees.h"
#include "features/heap/heap.h"
#include "features/locks/feature.h"
#include "features/locks/sharing.h"
#include "features/order/order.h"
#include "features/origins/origins.h"
#include "features/slow/feature.h"
#include "features/trace/feature.h"
#include "loader/dynamic.h"
#include "loader/object.h"
#include "patterns/set_files.h"
#include "probe/features.h"
#include "probe/sampling.h"
#include "probe/sites.h"
#include "probe/stacks.h"
#include "probe/threads.h"
#include "process/calibrate.h"
#include "process/checker.h"
#include "process/environment.h"
#include "process/lasting.h"
#include "process/output.h"
#include "process/paths.h"
#include "process/pool.h"
#include "process/run.h"
#include "process/shell.h"
#include "process/visit.h"
#include "profile/changes.h"
#include "profile/live.h"
#include "profile/recorded.h"
#include "runtime/clock.h"
#include "runtime/next.h"
#include "runtime/registry.h"
#include "runtime/sandbox.h"
#include "runtime/settings.h"
#include "runtime/storage.h"
#include "runtime/warn.h"
#include "wrap/late.h"
#include "wrap/select.h"

#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_COMPLAINTS = 8, MOST_CALLS_IN_HANDLER = 1000 };

extern long *__libc_stack_end;

MP_SET_AT_FORK static bool process_started, disabled, is_forked, has_copy_of_parent;
static uint64_t last_stamp;
static uint32_t calls_in_forking_handler;
/* Kept until there is a state to note them in. */
static char complaints[MOST_COMPLAINTS][256];
static unsigned complaint_count;

static void complain(const char *message)
{
    /* The run's first process has said it already. */
    if (!mp_run.inherited)
        mp_warn("%s", message);
    if (complaint_count < MOST_COMPLAINTS)
        mp_format(complaints[complaint_count++], sizeof *complaints, "%s", message);
}

static void read_set_files(void)
{
    static struct mp_expansion *expansion;
    if (!mp_names_set_file(mp_settings.functions) ||
        !mp_map_once((void **)&expansion, sizeof *expansion))
        return;
    mp_expand_set_files(mp_settings.functions, mp_run.folder, expansion);
    mp_settings.functions = mp_settings.functions_given = expansion->patterns;
    char message[sizeof *complaints];
    mp_format(message, sizeof message, "MONITORPROF_FUNCTIONS: %s", expansion->message);
    if (*expansion->message)
        complain(message);
}

static void disable(void)
{
    disabled = true;
    mp_blank_state.paused = 1;
    mp_state = &mp_blank_state;
}

static void enable_features(void)
{
    if (*mp_settings.events)
        mp_events_plan(mp_settings.events, complain);
    const struct mp_feature *const wanted[] = {
        &mp_frees_feature,
        &mp_heap_feature,
        &mp_origins_feature,
        &mp_locks_feature,
        mp_settings.lock_order ? &mp_order_feature : NULL,
        &mp_slow_feature,
        &mp_calibration_feature,
        mp_settings.trace_all ? &mp_trace_feature : NULL,
        *mp_settings.events ? &mp_events_feature : NULL,
    };
    static const struct mp_feature *enabled[MP_COUNT(wanted) + 1];
    size_t count = 0;
    for (size_t i = 0; i < MP_COUNT(wanted); i++)
        if (wanted[i])
            enabled[count++] = wanted[i];
    enabled[count] = NULL;
    mp_meter = NULL;
    mp_name_shared_queues = mp_shared_queues_path;
    mp_features = enabled;
}

static bool inline_path_serves_settings(void)
{
    MP_EACH_FEATURE (feature, sees_every_call)
        return false;
    return !mp_clock_is_monotonic && mp_settings.depth == 1 && !mp_meter;
}

static bool begin_image(struct mp_state *parent)
{
    struct mp_state *state = mp_output_create_state();
    if (!state)
        return false;
    mp_state = state;
    mp_clock_start_image();
    bool has_registry = parent ? mp_registry_inherit(parent) : mp_registry_start();
    /* So that the program is module 1. */
    state->program = mp_ref_of(mp_module_at(getauxval(AT_ENTRY)));
    if (!mp_output_announce(parent) || !has_registry)
        return false;
    MP_EACH_FEATURE (feature, start)
        feature->start();
    return true;
}

/* From here on, threads may register. */
static void open_image(void)
{
    mp_allow_inline_path(inline_path_serves_settings());
    mp_store_release(&mp_image.stamp, last_stamp += MP_STAMP_STEP);
}

static void at_exit(int status, void *unused)
{
    (void)status, (void)unused;
    mp_finish_image(MP_ENDING_EXIT);
}

static void on_quick_exit(void)
{
    mp_finish_image(MP_ENDING_EXIT);
}

/* No visitor will come for a child that has no image, so it restores itself. */
static void leave_child_alone(void)
{
    struct mp_aside aside;
    mp_step_aside(&aside);
    mp_unbind();
    mp_restore_code();
    mp_storage_release();
    mp_step_back(&aside);
}

/*
 * A probe that the forking signal handler has interrupted would mix up the old state with a new
 * one. So it gets a copy to finish in, and the child's image starts at its next call.
 */
static bool lets_probe_finish(void)
{
    if (disabled || mp_self.busy || !mp_is_handler_over_probe())
        return false;
    uint64_t signals = mp_sys_block_signals();
    has_copy_of_parent = mp_storage_make_private();
    mp_sys_restore_signals(signals);
    return has_copy_of_parent;
}

static void in_forked_child(void)
{
    /* Before Linux 4.14 the kernel has not wiped it. A plain read would cost a second fault. */
    if (mp_fetch_add(&mp_image.stamp, 0) && mp_state->pid != mp_sys(SYS_getpid, 0))
        mp_zero(&mp_image, offsetof(struct mp_image, finished) + sizeof mp_image.finished);
    mp_shells_forked();
    mp_visit_forked();
    is_forked = true;
    if (lets_probe_finish())
        return;
    /* Now, while the child has one thread and before it can drop its privileges. */
    if (!mp_image_is_recording() && (mp_settings.attached || mp_run.steering == MP_DETACHED))
        leave_child_alone();
}

static bool begin_first_image(char *const *arguments)
{
    mp_output_start(arguments);
    mp_stacks_start();
    enable_features();
    const char *no_counter = mp_clock_choose(mp_settings.monotonic);
    if (!begin_image(NULL))
        return false;
    for (unsigned i = 0; i < complaint_count; i++)
        mp_note("setting", "%s", complaints[i]);
    complaint_count = 0;
    if (no_counter)
        mp_note("clock", "calls were timed with clock_gettime, which costs more: %s", no_counter);
    mp_select_catalog();
    mp_note_checker();
    return true;
}

/* None of this can be taken back. */
static void watch_forks_and_exits(void)
{
    mp_sys(SYS_madvise, &mp_image, sizeof mp_image, MADV_WIPEONFORK);
    pthread_atfork(mp_pool_before_fork, NULL, in_forked_child);
    mp_threads_start();
    /*
     * If preloaded, this comes before the loader's own handler, so it runs after every destructor.
     */
    on_exit(at_exit, NULL);
    at_quick_exit(on_quick_exit);
}

static bool start_process(char *const *arguments, char *const *environment)
{
    mp_find_checker();
    mp_find_next_functions();
    /* Even if nothing is recorded now: a visitor may come. */
    watch_forks_and_exits();
    /* A setuid program must not take a path from whoever ran it. */
    if (getauxval(AT_SECURE))
        return false;
    mp_sandbox_start();
    mp_warnings_start();
    mp_objects_start();
    mp_run_start(environment);
    if (mp_run.steering == MP_DETACHED)
        return false;
    mp_read_settings(environment, complain);
    read_set_files();
    mp_narrow_settings_for_checker();
    if (mp_run.steering != MP_NOT_STEERED)
        mp_settings.paused = mp_run.steering == MP_STOPPED;
    return begin_first_image(arguments);
}

/* `ctl` switches the parent first, and may get to this child in the middle of the copy. */
static void follow_switch(const struct mp_state *parent)
{
    uint32_t paused;
    do {
        paused = mp_load(&parent->paused);
        mp_state_set_paused(mp_state, paused);
    } while (paused != __atomic_load_n(&parent->paused, __ATOMIC_SEQ_CST));
}

static bool begin_forked_image(struct mp_state *parent)
{
    if (!begin_image(parent)) {
        mp_fetch_add(&parent->unmeasured_children, 1);
        return false;
    }
    mp_inherit_calibration(parent);
    follow_switch(parent);
    mp_inherit_changes(mp_own_view(), mp_view_of(parent, mp_storage_inherited_size()));
    mp_clock_measure_rate();
    if (!has_copy_of_parent)
        mp_pool_add_own_state(parent);
    return true;
}

static bool start_forked_image(void)
{
    struct mp_state *parent = mp_state;
    mp_storage_forked();
    MP_EACH_FEATURE (feature, forget)
        feature->forget();
    if (mp_load(&parent->ending) == MP_ENDING_DETACH)
        mp_run.steering = MP_DETACHED;
    bool started =
        mp_run.steering != MP_DETACHED &&
        ((!has_copy_of_parent && mp_pool_take_over(parent)) || begin_forked_image(parent));
    mp_storage_abandon(parent);
    if (started && calls_in_forking_handler) {
        mp_note(
            "limit",
            "the first calls that it made in the signal handler that forked it were not recorded");
        calls_in_forking_handler = 0;
    }
    has_copy_of_parent = false;
    return started;
}

void mp_calibrate_image(void)
{
    if (!mp_checker.name || mp_checker.is_sanitizer)
        mp_calibrate();
    mp_clock_measure_rate();
}

static MP_COLD void start(char *const *arguments, char *const *environment)
{
    struct mp_aside aside;
    mp_step_aside(&aside);
    /* Not sooner: errno is a call into libc, which may be measured and lead back here. */
    int errno_before = errno;
    mp_lock_word(&mp_image.start_lock);
    bool first = !process_started;
    process_started = true;
    if (!mp_image.stamp && !disabled) {
        if (first ? start_process(arguments, environment) : start_forked_image()) {
            open_image();
        } else {
            disable();
            mp_release_shared_queues();
        }
    }
    mp_unlock_word(&mp_image.start_lock);
    errno = errno_before;
    mp_step_back(&aside);
    if (first && !disabled)
        mp_calibrate_image();
}

/* The probe under the handler needs its copy until it ends, which in some children is never. */
static MP_COLD bool is_in_forking_handler(void)
{
    if (calls_in_forking_handler >= MOST_CALLS_IN_HANDLER || !mp_is_handler_over_probe())
        return false;
    calls_in_forking_handler++;
    return true;
}

bool mp_image_is_recording(void)
{
    if (mp_self.busy)
        return false;
    if (mp_unlikely(!mp_load_acquire(&mp_image.stamp)) && !disabled) {
        if (has_copy_of_parent && is_in_forking_handler())
            return false;
        /* Before any constructor, these are only to be had where the kernel put them. */
        char **arguments = (char **)(__libc_stack_end + 1);
        start(arguments, environ ? environ : arguments + *__libc_stack_end + 1);
    }
    return !disabled;
}

/* A program may look for a function of a later glibc before it uses it. */
static bool is_unwanted_export(uint32_t index)
{
    return mp_glibc_lacks(index) || mp_checker_rules_out(index);
}

static bool is_missing_from_program(uint32_t index)
{
    return !mp_next[index];
}

/* measure.so joins the global scope, for __gmon_start__(), but must add no other name to it. */
static void await_visit(void)
{
    process_started = true;
    disable();
    mp_find_next_functions();
    mp_find_wrappers();
    mp_withdraw_exports(is_missing_from_program);
    /* Now, since it may allocate, and later steps may come on a thread that is inside malloc. */
    watch_forks_and_exits();
}

/* Linked with -z initfirst, so this runs before libc's own has set `environ`. */
__attribute__((constructor)) static void at_load(int count, char **arguments, char **environment)
{
    (void)count;
    if (mp_was_opened_by_visitor()) {
        await_visit();
        return;
    }
    start(arguments, environment);
    if (!mp_is_preloaded())
        return;
    mp_note_lasting_objects();
    struct mp_aside aside;
    mp_step_aside(&aside);
    mp_withdraw_exports(is_unwanted_export);
    mp_step_back(&aside);
    if (!disabled)
        mp_bind_start();
    mp_start_address_sanitizer();
}

static void stop_threads_and_clock(void)
{
    /* In a child, another thread of the parent may have left the loader's list locked. */
    if (mp_settings.attached && !is_forked)
        mp_note_unseen_objects();
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_thread, thread, mp_state->threads)
        MP_EACH_FEATURE (feature, thread_stop)
            feature->thread_stop(thread);
    mp_clock_measure_rate();
    mp_state->end_tick = mp_now_ordered();
}

bool mp_finish_image(enum mp_ending ending)
{
    if (disabled || !mp_image.stamp || mp_state->pid != mp_sys(SYS_getpid, 0))
        return false;
    struct mp_aside aside;
    mp_step_aside(&aside);
    mp_lock_word(&mp_image.finish_lock);
    /* Whoever detaches writes the section, and may do so from outside at any moment. */
    uint32_t none = MP_ENDING_NONE;
    bool mine = !mp_image.finished && mp_load(&mp_state->ending) == none;
    if (mine) {
        mp_image.finished = true;
        mp_refresh_thread_names();
        stop_threads_and_clock();
        mine = mp_compare_exchange(&mp_state->ending, &none, ending);
    }
    mp_release_shared_queues();
    if (mine && !mp_pool_leave())
        mp_output_finish();
    mp_unlock_word(&mp_image.finish_lock);
    mp_step_back(&aside);
    return mine;
}

static bool may_mark_regions(void)
{
    for (const struct link_map *at = mp_first_object(); at; at = at->l_next)
        if (mp_after(mp_base_name(at->l_name), "libmonitorprof.so"))
            return true;
    return false;
}

const char *mp_begin_visit(char *const *arguments, char *const *settings, const char *library)
{
    static char obstacle[200];
    if (mp_checker.name)
        return "it runs under a sanitizer or valgrind";
    mp_sandbox_start();
    mp_objects_start();
    mp_run_join(settings);
    mp_read_settings(settings, complain);
    mp_settings.attached = true;
    mp_settings.library = library;
    mp_pass_on_settings(settings);
    /* Nobody has watched dlclose() since the last visit. */
    mp_forget_unloaded();
    if (!begin_first_image(arguments)) {
        mp_storage_release();
        if (!mp_output_state_problem())
            return "it cannot write to the dump";
        mp_format(obstacle, sizeof obstacle,
                  "it cannot make a file for its live state (%s); set MONITORPROF_STATE_DIR to a "
                  "folder that it may write to",
                  mp_output_state_problem());
        return obstacle;
    }
    MP_EACH_FEATURE (feature, forget)
        feature->forget();
    mp_state->paused = 1;
    mp_state->recorded = mp_recorded_word(0, 0, true);
    mp_note("attached", "calls that were under way at the attach are not counted, and allocators "
                        "and locks may miss those through function pointers; a lock that was held "
                        "then has no known holder until it is taken again");
    if (!library)
        mp_note("attached",
                "programs that it executes are not measured: measure.so is out of its reach");
    if (may_mark_regions())
        mp_note("attached",
                "the regions that it marks are not recorded; that takes 'monitorprof record'");
    mp_image.finished = false;
    open_image();
    mp_store_release(&disabled, false);
    return NULL;
}

void mp_end_visit(void)
{
    mp_unbind();
    if (disabled)
        return;
    mp_run.steering = MP_DETACHED;
    mp_lock_word(&mp_image.finish_lock);
    mp_store(&disabled, true);
    /* Under this lock, no thread can register with the stamp that follows. */
    mp_lock_word(&mp_image.thread_lock);
    mp_store(&mp_image.inline_stamp, 0);
    mp_store(&mp_image.stamp, 0);
    mp_unlock_word(&mp_image.thread_lock);
    if (!mp_image.finished) {
        stop_threads_and_clock();
        mp_store_release(&mp_state->ending, MP_ENDING_DETACH);
    }
    mp_release_shared_queues();
    mp_unlock_word(&mp_image.finish_lock);
}

void mp_release_visit(void)
{
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_thread, thread, mp_state->threads)
        MP_EACH_FEATURE (feature, thread_release)
            feature->thread_release(thread);
    mp_storage_release();
}

void mp_resume_image(void)
{
    struct mp_aside aside;
    mp_step_aside(&aside);
    mp_lock_word(&mp_image.finish_lock);
    mp_state->ending = MP_ENDING_NONE;
    if (!mp_pool_resume())
        mp_output_resume();
    mp_image.finished = false;
    mp_unlock_word(&mp_image.finish_lock);
    mp_step_back(&aside);
}
