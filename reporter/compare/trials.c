#include "cli/messages.h"
#include "cli/progress.h"
#include "compare/compare.h"
#include "launch/launch.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char *scratch;

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_scratch(void)
{
    if (scratch)
        nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(scratch);
    scratch = NULL;
}

static void make_scratch(void)
{
    const char *parent = getenv("TMPDIR");
    char *name = mp_sprintf("%s/monitorprof-XXXXXX", parent && *parent ? parent : "/tmp");
    if (!mkdtemp(name) || !(scratch = realpath(name, NULL)))
        mp_die("cannot make the folder %s: %s", name, strerror(errno));
    free(name);
    atexit(remove_scratch);
}

static char *folder_of(const struct mp_comparison *comparison, const struct mp_candidate *candidate)
{
    return mp_sprintf("%s/%td", scratch, candidate - comparison->candidates.items);
}

/* Runs under the probe if given its path, with a dump for that round. */
static struct mp_outcome run(const struct mp_comparison *comparison,
                             const struct mp_candidate *candidate, const char *measure,
                             size_t round)
{
    mp_strings settings = {0};
    if (measure) {
        char *folder = folder_of(comparison, candidate);
        if (mkdir(folder, 0700) && errno != EEXIST)
            mp_die("cannot make the folder %s: %s", folder, strerror(errno));
        *MP_PUSH(settings) = mp_sprintf("MONITORPROF_OUTPUT=%s/%zu.txt", folder, round);
        *MP_PUSH(settings) = mp_strdup("MONITORPROF_FUNCTIONS=@alloc");
        *MP_PUSH(settings) = mp_strdup("MONITORPROF_START=running");
        free(folder);
    }
    MP_EACH (setting, candidate->settings)
        *MP_PUSH(settings) = mp_strdup(*setting);
    (void)MP_PUSH(settings);

    struct mp_outcome outcome;
    int error = mp_launch(&(struct mp_launch){comparison->command, measure, candidate->library,
                                              settings.items, .silent = true},
                          &outcome);
    mp_strings_free(&settings);
    if (error)
        mp_die("cannot run %s: %s", comparison->command[0], strerror(-error));
    if (outcome.interrupted) {
        mp_progress_end();
        remove_scratch();
        mp_exit_as(W_EXITCODE(0, outcome.interrupted));
    }
    if (WIFSIGNALED(outcome.status))
        mp_die("%s died under %s: %s", comparison->command[0], candidate->label,
               strsignal(WTERMSIG(outcome.status)));
    if (WEXITSTATUS(outcome.status))
        mp_die("%s exited with status %d under %s; only runs that succeed are compared",
               comparison->command[0], WEXITSTATUS(outcome.status), candidate->label);
    return outcome;
}

static double ns_of(struct timeval time)
{
    return (double)time.tv_sec * 1e9 + (double)time.tv_usec * 1e3;
}

static void add_costs(struct mp_candidate *candidate, struct mp_outcome outcome)
{
    *MP_PUSH(candidate->costs[MP_WALL]) = outcome.wall_ns;
    *MP_PUSH(candidate->costs[MP_CPU]) =
        ns_of(outcome.usage.ru_utime) + ns_of(outcome.usage.ru_stime);
    *MP_PUSH(candidate->costs[MP_PEAK_MEMORY]) = (double)outcome.usage.ru_maxrss * 1024;
}

/* Each round starts one candidate later, so that drift and what ran just before hit all alike. */
static void run_round(struct mp_comparison *comparison, const char *measure, size_t round)
{
    size_t count = comparison->candidates.count;
    if (!isatty(STDERR_FILENO))
        mp_message("round %zu of %zu", round + 1, comparison->repeats);
    for (size_t probed = 0; probed < 2; probed++) {
        for (size_t step = 0; step < count; step++) {
            struct mp_candidate *candidate = &comparison->candidates.items[(round + step) % count];
            mp_progress("Running", (2 * round + probed) * count + step,
                        2 * comparison->repeats * count);
            struct mp_outcome outcome = run(comparison, candidate, probed ? measure : NULL, round);
            if (!probed)
                add_costs(candidate, outcome);
        }
    }
}

static struct mp_runs *load_dumps(char *folder)
{
    /* Only an empty folder can be removed: the program never loaded the probe. */
    if (!rmdir(folder))
        return NULL;
    struct mp_profile_options options = {.by[MP_BY_SIZE] = true,
                                         .symbolizer = mp_symbolizer_new(NULL)};
    struct mp_runs *runs = mp_runs_load_or_die(folder, &options);
    mp_symbolizer_free(options.symbolizer);
    return runs;
}

void mp_run_trials(struct mp_comparison *comparison)
{
    char *measure = mp_find_measure();
    make_scratch();
    /* Otherwise the first candidate alone would pay for a cold page cache. */
    run(comparison, comparison->candidates.items, NULL, 0);
    for (size_t round = 0; round < comparison->repeats; round++)
        run_round(comparison, measure, round);
    mp_progress_end();
    /* Not earlier: a child's peak memory starts from our own at the fork. */
    MP_EACH (candidate, comparison->candidates) {
        char *folder = folder_of(comparison, candidate);
        candidate->probed = load_dumps(folder);
        free(folder);
    }
    remove_scratch();
    free(measure);
}
