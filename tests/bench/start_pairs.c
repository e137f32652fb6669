/*
 * start_pairs PAIRS GLOB NAME=VALUE... -- COMMAND...
 * Prints for each pair the milliseconds that COMMAND takes without and with that environment. Which
 * comes first alternates. Files that match GLOB are removed before each pair.
 */
#include "timing.h"

#include <fcntl.h>
#include <glob.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static double milliseconds(char **command, char **environment)
{
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child;
    int status;
    double start = seconds_now();
    if (posix_spawn(&child, *command, &quiet, NULL, command, environment) ||
        waitpid(child, &status, 0) < 0 || status)
        exit(1);
    double end = seconds_now();
    posix_spawn_file_actions_destroy(&quiet);
    return (end - start) * 1e3;
}

static void remove_all(const char *pattern)
{
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        unlink(found.gl_pathv[i]);
    globfree(&found);
}

int main(int argc, char **argv)
{
    int dashes = 3;
    while (dashes < argc && strcmp(argv[dashes], "--") != 0)
        dashes++;
    if (dashes + 1 >= argc)
        return 2;
    argv[dashes] = NULL;
    char **environments[] = {argv + dashes, argv + 3};
    for (long pair = strtol(argv[1], NULL, 10); pair > 0; pair--) {
        double ms[2] = {0};
        remove_all(argv[2]);
        for (long turn = pair; turn < pair + 2; turn++)
            ms[turn % 2] = milliseconds(argv + dashes + 1, environments[turn % 2]);
        printf("%f %f\n", ms[0], ms[1]);
    }
    return 0;
}
