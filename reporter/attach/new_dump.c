#include "attach/new_dump.h"

#include "base/text.h"
#include "cli/messages.h"
#include "profile/dump_file.h"
#include "profile/run_key.h"
#include "profile/section.h"
#include "remote/procfs.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/random.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

char *mp_absolute_path(const char *path)
{
    char *folder = *path == '/' ? NULL : get_current_dir_name();
    if (*path != '/' && !folder)
        mp_die("cannot find the working folder: %s", strerror(errno));
    char *absolute = folder ? mp_sprintf("%s/%s", folder, path) : mp_strdup(path);
    free(folder);
    return absolute;
}

static void append_placeholder(char **path, char letter, int pid)
{
    char text[HOST_NAME_MAX + 1] = "", *command = mp_proc_file(pid, NULL, "cmdline");
    struct timeval now;
    gettimeofday(&now, NULL);
    if (letter == 'p' || letter == 'r')
        mp_append(path, "%d", letter == 'p' ? pid : 0);
    else if (letter == 'e')
        mp_append(path, "%s", mp_base_name(command ? command : ""));
    else if (letter == 'h' && !gethostname(text, sizeof text - 1))
        mp_append(path, "%s", text);
    else if (letter == 't' && strftime(text, sizeof text, "%Y%m%d-%H%M%S", gmtime(&now.tv_sec)))
        mp_append(path, "%s-%06ld", text, now.tv_usec);
    else
        mp_append(path, "%s%c", letter == '%' ? "" : "%", letter);
    free(command);
}

char *mp_expand_dump_path(const char *output, int pid)
{
    char *path = mp_strdup("");
    for (; *output; output++) {
        if (*output == '%' && output[1])
            append_placeholder(&path, *++output, pid);
        else
            mp_append(&path, "%c", *output);
    }
    char *absolute = mp_absolute_path(path);
    free(path);
    return absolute;
}

char *mp_output_variable(const char *dump)
{
    char *variable = mp_strdup("MONITORPROF_OUTPUT=");
    for (; *dump; dump++)
        mp_append(&variable, "%s%c", *dump == '%' ? "%" : "", *dump);
    return variable;
}

static void refuse_to_replace(struct mp_running_image *image, void *unused)
{
    (void)unused;
    if (mp_state_of(&image->found)->ending != MP_ENDING_DETACH)
        mp_die("process %u is being recorded in %s; choose another file with -o, or end that with "
               "'monitorprof ctl FILE detach'",
               mp_live_pid(&image->found.live), image->source->path);
}

static char *attached_line(const struct mp_visit_terms *terms, int pid, const char *states)
{
    char *line =
        mp_sprintf("attached pid=%d key=0x%" PRIx64 " states=\"", pid, mp_run_key(terms->secret));
    for (char escaped[8]; *states; states++) {
        mp_escape(*states, escaped);
        mp_append(&line, "%s", escaped);
    }
    mp_append(&line, "/\"\n");
    return line;
}

void mp_begin_new_dump(struct mp_visit_terms *terms, int pid, const char *states)
{
    struct stat old, out;
    if (!stat(terms->dump, &old) && S_ISREG(old.st_mode)) {
        if (!fstat(STDOUT_FILENO, &out) && out.st_dev == old.st_dev && out.st_ino == old.st_ino)
            mp_die("the report would be written over the dump, %s; choose another file with -o",
                   terms->dump);
        mp_each_running(terms->dump, refuse_to_replace, NULL, NULL);
    }
    struct timeval now;
    gettimeofday(&now, NULL);
    terms->started_us = now.tv_sec * UINT64_C(1000000) + now.tv_usec;
    if (getentropy(&terms->run, sizeof terms->run) ||
        getentropy(terms->secret, sizeof terms->secret))
        mp_die("cannot get random numbers: %s", strerror(errno));
    terms->run |= UINT64_C(1) << 63;
    struct mp_dump_file file;
    char *line = attached_line(terms, pid, states);
    int error = mp_dump_open(terms->dump, true, MP_REGULAR_FILE, &file);
    if (!error) {
        error = mp_dump_begin(&file, terms->run, now.tv_sec);
        error = error ? error : mp_dump_append_text(&file, line);
        mp_dump_close(&file);
    }
    free(line);
    if (error)
        mp_die("cannot write %s: %s", terms->dump, mp_error_text(error));
}

void mp_announce_for(struct mp_running_image *image, const char *dump)
{
    struct mp_dump_file file;
    if (mp_dump_open(dump, false, MP_REGULAR_FILE, &file))
        return;
    mp_dump_announce(&file, mp_state_of(&image->found), image->found.path);
    mp_dump_close(&file);
}
