#include "process/output.h"

#include "base/sys.h"
#include "base/text.h"
#include "loader/object.h"
#include "process/paths.h"
#include "process/run.h"
#include "process/sweep.h"
#include "profile/dump_file.h"
#include "profile/live.h"
#include "runtime/helper.h"
#include "runtime/registry.h"
#include "runtime/settings.h"
#include "runtime/storage.h"
#include "runtime/warn.h"

#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/utsname.h>

static char command[4096];
static size_t command_size;
static char dump_path[PATH_MAX], state_path[PATH_MAX]; /* state_path is "" for none */
static int state_error;
static bool dump_is_stream;
static struct stat root_at_start;

/* After chroot() or pivot_root(), the dump's path would name a file among the program's own. */
static bool has_changed_root(void)
{
    struct stat root = root_at_start;
    mp_sys(SYS_newfstatat, AT_FDCWD, "/", &root, 0);
    return root.st_dev != root_at_start.st_dev || root.st_ino != root_at_start.st_ino;
}

static int open_dump(struct mp_dump_file *dump)
{
    if (mp_run.dump_is_out_of_reach)
        return -EACCES;
    bool jailed = has_changed_root();
    int error = mp_dump_open(dump_path, !jailed, MP_ANY_FILE, dump);
    return jailed && error ? -EACCES : error;
}

/* The program may need /dev/shm too, so no new state goes into its last quarter. */
static bool is_shm_scarce(void)
{
    struct statfs device = {0};
    return !mp_settings.state_dir && !mp_sys(SYS_statfs, "/dev/shm", &device) &&
           device.f_bavail < device.f_blocks / 4;
}

void mp_output_start(char *const *arguments)
{
    mp_sys(SYS_newfstatat, AT_FDCWD, "/", &root_at_start, 0);
    for (command_size = 0; arguments && *arguments && command_size < sizeof command; arguments++) {
        mp_format(command + command_size, sizeof command - command_size, "%s", *arguments);
        command_size += mp_length(command + command_size) + 1;
    }
}

struct mp_state *mp_output_create_state(void)
{
    uint64_t image = mp_random_id();
    struct mp_state *state = NULL;
    if (!mp_state_path(state_path, image))
        state_error = -ENAMETOOLONG;
    else
        state_error = is_shm_scarce() ? -ENOSPC : mp_storage_create(state_path, &state);
    if (state_error) {
        *state_path = '\0';
        /* A visitor finds the process again by that file. */
        if (mp_settings.attached || mp_storage_create(NULL, &state))
            return NULL;
    }
    state->image = image;
    state->is_private = state_error != 0;
    return state;
}

const char *mp_output_state_problem(void)
{
    return state_error ? mp_error_text(state_error) : NULL;
}

const char *mp_output_state_path(void)
{
    return state_path;
}

void mp_output_take_over(const char *path)
{
    mp_format(state_path, sizeof state_path, "%s", path);
}

bool mp_output_is_for_children_too(void)
{
    return *state_path && !dump_is_stream && !mp_dump_path_has_pid();
}

static void remove_state_file(void)
{
    if (*state_path)
        mp_sys(SYS_unlinkat, AT_FDCWD, state_path, 0);
    *state_path = '\0';
}

static void warn_once(int error)
{
    if (!mp_run.warned)
        mp_warn("cannot write MONITORPROF_OUTPUT '%.*s': %s", 300, dump_path, mp_error_text(error));
    mp_run.warned = true;
    mp_run_update_variable();
}

static bool describe_process(void)
{
    struct utsname system = {0};
    mp_sys(SYS_uname, &system);
    struct mp_state *state = mp_state;
    state->pid = mp_sys(SYS_getpid, 0);
    state->parent = mp_sys(SYS_getppid, 0);
    state->rank = mp_settings.rank;
    state->is_attached = mp_settings.attached;
    state->sample = mp_settings.sample;
    state->depth = mp_settings.depth;
    state->slow.threshold_ns = mp_settings.slow_ns;
    state->trace.wanted = mp_settings.trace_all;
    state->host = mp_store_text(system.nodename);
    state->selection = mp_store_text(mp_settings.functions_given);
    char *copy = mp_allocate_shared(command_size);
    if (copy) {
        mp_copy(copy, command, command_size);
        state->command = mp_ref_of(copy);
        state->command_size = command_size;
    }
    bool fits = mp_dump_path(dump_path, *command ? command : mp_program_path(), system.nodename,
                             state->pid);
    state->dump_path = mp_store_text(dump_path);
    return fits;
}

/* Programs started side by side, as in a pipeline or by mpirun, must not erase each other. */
static bool is_being_written(const struct mp_dump_file *dump)
{
    static char path[PATH_MAX];
    uint64_t image = mp_dump_first_image(dump);
    return image && mp_state_path(path, image) && mp_live_is_running(AT_FDCWD, path);
}

static int begin_or_join(struct mp_dump_file *dump, bool first_in_process, uint64_t *replaced)
{
    bool begins_run = first_in_process && !mp_run.inherited;
    if (dump->run == mp_run.id || (!dump->regular && !begins_run))
        return 0;
    if (begins_run && is_being_written(dump)) {
        mp_run.id = dump->run;
        mp_run_update_variable();
        return 0;
    }
    /* A straggler of an earlier run must not erase a later one. */
    if (!begins_run && dump->run && dump->started_s > mp_run.started_us / 1000000)
        return 0;
    /* The state of that run will be removed, so not on another user's word. */
    *replaced = dump->is_ours ? dump->run : 0;
    return mp_dump_begin(dump, mp_run.id, mp_run.started_us / 1000000);
}

static void report_missing_state_file(bool first_in_process)
{
    mp_note("state",
            "the live state could not be put in a file (%s), so top and ctl cannot see this "
            "process and a kill would have lost its data; set MONITORPROF_STATE_DIR",
            mp_error_text(state_error));
    bool folder_at_fault = mp_settings.state_dir && state_error != -EFBIG && state_error != -ENOMEM;
    if (folder_at_fault && first_in_process && !mp_run.inherited)
        mp_warn("MONITORPROF_STATE_DIR='%.*s' is ignored (%s): it takes a writable folder", 300,
                mp_settings.state_dir, mp_error_text(state_error));
}

static void publish_state(void)
{
    mp_state->run = mp_run.id;
    mp_copy(mp_state->secret, mp_run.secret, sizeof mp_run.secret);
    mp_state->layout = MP_STATE_LAYOUT;
    mp_store_release(&mp_state->magic, MP_STATE_MAGIC);
}

/* Whether the dump is out of this process's reach, as after dropping privileges, but not of all. */
static bool is_for_reporter(int error)
{
    return error == -EACCES || error == -MP_EFOREIGN || error == -ENOLCK;
}

static bool leave_state_to_be_found(void)
{
    static char path[PATH_MAX];
    publish_state();
    if (!*state_path || !mp_unannounced_state_path(path, mp_run.id, mp_state->image) ||
        mp_sys(SYS_renameat, AT_FDCWD, state_path, AT_FDCWD, path))
        return false;
    return mp_format(state_path, sizeof state_path, "%s", path);
}

bool mp_output_announce(const struct mp_state *parent)
{
    bool first_in_process = !parent;
    struct mp_dump_file dump;
    uint64_t replaced = 0;
    int error = describe_process() ? open_dump(&dump) : -ENAMETOOLONG;
    if (!error) {
        dump_is_stream = !dump.regular;
        error = begin_or_join(&dump, first_in_process, &replaced);
        publish_state();
        if (!error)
            error = mp_dump_announce(&dump, mp_state, state_path);
        mp_dump_close(&dump);
    }
    bool may_be_found = parent || (mp_run.inherited && !mp_run.warned);
    if (is_for_reporter(error) && may_be_found && leave_state_to_be_found())
        return true;
    if (error) {
        remove_state_file();
        /* A parent that is still recording says it in the report, once for all its children. */
        if (!parent || parent->ending != MP_ENDING_NONE || parent->is_private)
            warn_once(error);
        return false;
    }
    if (state_error)
        report_missing_state_file(first_in_process);
    if (first_in_process && !mp_run.inherited)
        mp_sweep_state_folder(mp_state->image, replaced, dump_path);
    return true;
}

void mp_output_finish(void)
{
    struct mp_dump_file dump;
    int error = open_dump(&dump);
    if (!error) {
        if (dump.regular && !dump.size)
            error = mp_dump_begin(&dump, mp_run.id, mp_run.started_us / 1000000);
        if (!error)
            error = mp_dump_append(&dump, mp_own_view());
        if (!error)
            remove_state_file();
        mp_dump_close(&dump);
    }
    /* After dropping privileges, say, or using up its descriptors: the reporter will fetch it. */
    bool recoverable =
        *state_path && (is_for_reporter(error) || error == -EPERM || error == -EMFILE);
    if (error && !recoverable)
        warn_once(error);
}

void mp_output_resume(void)
{
    if (*state_path)
        return;
    if (state_error || !mp_is_single_threaded() || !mp_state_path(state_path, mp_state->image) ||
        mp_storage_refile(state_path))
        *state_path = '\0';
    struct mp_dump_file dump;
    if (mp_dump_open(dump_path, false, MP_ANY_FILE, &dump))
        return;
    mp_dump_announce(&dump, mp_state, state_path);
    mp_dump_close(&dump);
}
