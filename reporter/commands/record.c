#include "cli/messages.h"
#include "cli/options.h"
#include "commands.h"
#include "launch/launch.h"
#include "launch/obstacles.h"
#include "recording/conclusion.h"
#include "recording/options.h"

#include <errno.h>
#include <glob.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* As shells have them. */
enum { CANNOT_EXECUTE = 126, NOT_FOUND = 127 };
/* A file server's clock may be this far behind ours. */
enum { CLOCK_SLACK_S = 60 };

static const struct mp_usage usage = {
    .operands = "[--] COMMAND...",
    .summary =
        "Runs COMMAND under measure.so, prints the report to stderr, and exits as COMMAND did.",
    .examples = "  monitorprof record -- sqlite3 db.sqlite 'select count(*) from t'\n"
                "  monitorprof record -f '@io,sqlite3_step' -o io.txt -- ./prog\n"
                "  monitorprof record -q --sample 100 -o 'run-%p.txt' -- ./server\n",
    .options = (const struct argp_option[]){MP_RECORDING_OPTIONS, {0}},
    .take = mp_take_recording_option,
    .least = 1,
    .most = -1,
    .command = true};

/* The files that the path's placeholders may have stood for, and that were written lately. */
static mp_strings find_dumps(const char *path, time_t since)
{
    char *pattern = mp_strdup("");
    for (; *path; path++) {
        bool placeholder = *path == '%' && path[1] && strchr("phert", path[1]);
        path += placeholder || (*path == '%' && path[1] == '%');
        if (placeholder)
            mp_append(&pattern, "*");
        else
            mp_append(&pattern, strchr("*?[\\", *path) ? "\\%c" : "%c", *path);
    }
    glob_t matches = {0};
    mp_strings dumps = {0};
    glob(pattern, 0, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        struct stat status;
        const char *match = matches.gl_pathv[i];
        if (!stat(match, &status) && S_ISREG(status.st_mode) &&
            status.st_mtime >= since - CLOCK_SLACK_S)
            *MP_PUSH(dumps) = mp_sprintf("%s%s", strcmp(match, "-") ? "" : "./", match);
    }
    globfree(&matches);
    free(pattern);
    return dumps;
}

static void explain_silence(const char *command, const char *output)
{
    char *program = mp_find_program(command),
         *obstacle = program ? mp_find_obstacle(program) : NULL;
    struct stat status;
    if (obstacle)
        mp_warn("nothing was recorded: %s", obstacle);
    else if (stat(output, &status) || S_ISREG(status.st_mode))
        mp_warn("nothing was recorded in %s", output);
    free(obstacle);
    free(program);
}

int mp_command_record(int argc, char **argv)
{
    struct mp_recording settings = {0};
    struct mp_operands command = mp_parse_options(&usage, argc, argv, &settings);
    const char *output = mp_recording_output(&settings);
    if (settings.output)
        *MP_PUSH(settings.variables) = mp_sprintf("MONITORPROF_OUTPUT=%s", settings.output);
    *MP_PUSH(settings.variables) = NULL;

    char *measure = mp_find_measure();
    struct mp_launch launch = {
        .command = command.items, .measure = measure, .settings = settings.variables.items};
    struct mp_outcome outcome;
    struct timespec start;
    clock_gettime(CLOCK_REALTIME, &start);
    int error = mp_launch(&launch, &outcome);
    free(measure);
    mp_strings_free(&settings.variables);
    if (error) {
        mp_message("cannot run %s: %s", command.items[0], strerror(-error));
        return error == -ENOENT ? NOT_FOUND : CANNOT_EXECUTE;
    }
    /* A reader of stderr that has left must not change the exit status. */
    signal(SIGPIPE, SIG_IGN);
    mp_strings dumps = find_dumps(output, start.tv_sec);
    /*
     * Even with -q, reading recovers what a killed process left, and shows if nothing was recorded.
     * But each rank of a job that went well must not read the dumps of all the others.
     */
    struct mp_conclusion conclusion = {&dumps, start.tv_sec * UINT64_C(1000000000) + start.tv_nsec,
                                       outcome.pid, NULL, settings.quiet ? NULL : stderr};
    if ((!settings.quiet || dumps.count <= 1 || WIFSIGNALED(outcome.status)) &&
        !mp_conclude(&conclusion))
        explain_silence(command.items[0], output);
    mp_strings_free(&dumps);
    mp_exit_as(outcome.status);
}
