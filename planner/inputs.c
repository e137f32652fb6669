#include "inputs.h"

#include "base/sys.h"
#include "base/text.h"
#include "elf/debug_file.h"
#include "plans/entry.h"

#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

static const int64_t second_ns = 1000000000;

static char *inputs;
static size_t inputs_size;
static bool are_complete;

void mp_distrust_inputs(void)
{
    are_complete = false;
}

/* Within one step of its file system's clock, a file can change again and keep its times. */
static bool is_settled(int64_t changed_ns, int64_t now_ns)
{
    int64_t step = changed_ns % second_ns ? second_ns / 100 : 2 * second_ns;
    return changed_ns < now_ns - step || changed_ns > now_ns + 60 * second_ns;
}

static bool is_listed(const char *path)
{
    for (size_t at = 0; at < inputs_size;) {
        const struct mp_plan_input *input = (const struct mp_plan_input *)(inputs + at);
        if (!strcmp(input->path, path))
            return true;
        at += input->size;
    }
    return false;
}

/* A folder that is missing speaks for all files in it, which spares each start most look-ups. */
static void cut_to_missing_folder(char *path)
{
    for (char *slash; (slash = strrchr(path, '/')) && slash > path;) {
        *slash = '\0';
        if (mp_sign_of(path).error != -ENOENT) {
            *slash = '/';
            return;
        }
    }
}

static void append(const char *path, struct mp_file_sign sign)
{
    size_t length = strlen(path), size = mp_entry_padded(sizeof(struct mp_plan_input) + length + 1);
    char *grown = realloc(inputs, inputs_size + size);
    are_complete &= grown != NULL;
    if (!grown)
        return;
    inputs = grown;
    struct mp_plan_input *input = memset(inputs + inputs_size, 0, size);
    *input = (struct mp_plan_input){.sign = sign, .size = size};
    memcpy(input->path, path, length);
    inputs_size += size;
}

void mp_add_input(const char *path)
{
    char watched[PATH_MAX];
    /* Such names pass with their process. */
    are_complete &= !mp_after(path, "/proc/") && !mp_after(path, "/dev/fd/") &&
                    mp_format(watched, sizeof watched, "%s", path);
    if (!are_complete)
        return;
    if (mp_sign_of(watched).error == -ENOENT)
        cut_to_missing_folder(watched);
    int64_t now_ns = (int64_t)mp_sys_clock_ns(CLOCK_REALTIME_COARSE);
    struct mp_file_sign sign = mp_sign_of(watched);
    are_complete &= sign.error || (!strcmp(watched, path) && is_settled(sign.changed_ns, now_ns));
    if (!is_listed(watched))
        append(watched, sign);
}

static int add_library(struct dl_phdr_info *library, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (*library->dlpi_name == '/')
        mp_add_input(library->dlpi_name);
    return 0;
}

/* libdw takes a table that it has no memory for as one that is not there. */
static bool may_lack_memory(void)
{
    const uint64_t plenty = UINT64_C(8) << 30;
    return mp_sys_limit(RLIMIT_AS) < plenty || mp_sys_limit(RLIMIT_DATA) < plenty;
}

void mp_watch_inputs(const char *path)
{
    static const struct mp_debug_watcher watcher = {mp_add_input, mp_distrust_inputs};
    mp_debug_watcher = &watcher;
    are_complete = !may_lack_memory();
    mp_add_input(path);
    /* It may have been replaced since it started. */
    struct mp_file_sign named = mp_sign_of(path), running = mp_sign_of("/proc/self/exe");
    are_complete &= !named.error && (running.error || running.inode == named.inode);
    dl_iterate_phdr(add_library, NULL);
}

const char *mp_settled_inputs(size_t *size)
{
    *size = inputs_size;
    return are_complete && mp_inputs_are_unchanged(inputs, inputs_size) ? inputs : NULL;
}
