#include "model/sources.h"

#include "base/guarded_open.h"
#include "cli/progress.h"
#include "model/live_state.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_WARNINGS = 20 };

void mp_inputs_warn(struct mp_inputs *inputs, const char *format, ...)
{
    if (inputs->warnings.count < MOST_WARNINGS)
        *MP_PUSH(inputs->warnings) = MP_FORMATTED(format);
    else if (inputs->warnings.count == MOST_WARNINGS)
        *MP_PUSH(inputs->warnings) = mp_strdup("further warnings are left out");
}

static int fail(struct mp_inputs *inputs, const char *doing, const char *path)
{
    bool is_number = errno == ENOENT && *path && !path[strspn(path, "0123456789")];
    inputs->error = mp_sprintf(
        "cannot %s %s: %s%s", doing, path, strerror(errno),
        is_number ? "; if that is a process, 'monitorprof doctor PID' names its dump" : "");
    return -1;
}

static bool is_stdin(const char *path)
{
    return !strcmp(path, "-");
}

/* A file that was only listed may have become a FIFO since. */
static int open_source(struct mp_dump_source *source)
{
    if (is_stdin(source->path))
        return dup(STDIN_FILENO);
    int flags = O_RDONLY | O_CLOEXEC | (source->listed ? O_NONBLOCK : 0);
    int fd = mp_open_guarded(source->path, flags, 0, MP_ANY_FILE);
    source->by_foreign_link |= fd < 0;
    return fd < 0 ? open(source->path, flags) : fd;
}

static int scan(struct mp_inputs *inputs, struct mp_dump_source *source)
{
    int fd = open_source(source);
    if (fd < 0 || fstat(fd, &source->status))
        return fail(inputs, "read", source->path);
    if ((is_stdin(source->path) || !S_ISREG(source->status.st_mode)) &&
        !(source->spool = tmpfile())) {
        close(fd);
        return fail(inputs, "make a temporary copy of", source->path);
    }
    struct mp_dump_reader reader = {.name = source->path};
    FILE *in = mp_open_stream(fd, source->spool, &source->facts);
    int result = mp_dump_scan(&reader, in, &source->index);
    fclose(in);
    if (result && source->index.foreign && (source->listed || inputs->lenient)) {
        if (source->listed)
            mp_inputs_warn(inputs, "%s is not a dump, and is left out", source->path);
        free(reader.error);
        return 0;
    }
    inputs->error = reader.error;
    if (!result)
        mp_add_unannounced(source);
    if (!result && source->spool && fflush(source->spool))
        return fail(inputs, "make a temporary copy of", source->path);
    return result;
}

/* Traces and live states sit beside their dumps. */
static int may_be_dump(const struct dirent *entry)
{
    return fnmatch("@(.*|*.trace|*.state|*.draft-*)", entry->d_name, FNM_EXTMATCH) != 0;
}

static int list_folder(struct mp_inputs *inputs, const char *folder, mp_sources *sources)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, may_be_dump, versionsort);
    if (count < 0)
        return fail(inputs, "read", folder);
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        char *path = mp_sprintf("%s%s%s", folder, slash, entries[i]->d_name);
        struct stat status;
        if (stat(path, &status) || S_ISREG(status.st_mode))
            *MP_PUSH(*sources) = (struct mp_dump_source){.path = path, .listed = true};
        else
            free(path);
        free(entries[i]);
    }
    free(entries);
    return 0;
}

static int scan_operand(struct mp_inputs *inputs, const char *path, mp_sources *sources)
{
    size_t first = sources->count, dumps = 0;
    struct stat status;
    if (is_stdin(path) || stat(path, &status) || !S_ISDIR(status.st_mode))
        MP_PUSH(*sources)->path = mp_strdup(path);
    else if (list_folder(inputs, path, sources))
        return -1;
    for (size_t i = first; i < sources->count; i++) {
        mp_progress("checking files", i,
                    sources->count < inputs->count ? inputs->count : sources->count);
        if (scan(inputs, &sources->items[i]))
            return -1;
        dumps += !sources->items[i].index.foreign;
    }
    if (dumps || inputs->lenient)
        return 0;
    inputs->error = mp_sprintf("the folder %s holds no dump", path);
    return -1;
}

int mp_sources_scan(struct mp_inputs *inputs, mp_sources *sources)
{
    for (size_t i = 0; i < inputs->count; i++)
        if (scan_operand(inputs, inputs->paths[i], sources))
            return -1;
    return 0;
}

int mp_source_refresh(struct mp_inputs *inputs, struct mp_dump_source *source)
{
    struct stat status;
    if (source->spool || stat(source->path, &status) || status.st_size == source->status.st_size)
        return 0;
    mp_dump_index_free(&source->index);
    return scan(inputs, source);
}

int mp_source_read(struct mp_inputs *inputs, struct mp_dump_source *source,
                   struct mp_dump_reader reader)
{
    FILE *in = source->spool;
    if (in) {
        rewind(in);
    } else {
        int fd = open_source(source);
        if (fd < 0)
            return fail(inputs, "read", source->path);
        in = mp_open_stream(fd, NULL, &source->facts);
    }
    int result = mp_dump_read(&reader, in, &source->index);
    if (!source->spool)
        fclose(in);
    inputs->error = reader.error;
    return result;
}

void mp_sources_free(mp_sources *sources)
{
    MP_EACH (source, *sources) {
        if (source->spool)
            fclose(source->spool);
        mp_dump_index_free(&source->index);
        free(source->path);
    }
    free(sources->items);
}
