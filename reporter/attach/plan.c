#include "attach/plan.h"

#include "base/compiler.h"
#include "base/text.h"
#include "elf/plan_format.h"
#include "plans/cache.h"

#include <errno.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* Among the planner's arguments, with its own name as the first: see planner/requests.h. */
enum { PROGRAM = 5, LARGEST_QUESTION = 16 << 20 };

static char *find_file(const struct mp_target *target, const char *theirs, struct stat *file)
{
    char *ours;
    int fd = mp_open_mapped(target, theirs, &ours);
    bool is_found = fd >= 0 && !fstat(fd, file);
    if (fd >= 0)
        close(fd);
    if (is_found)
        return ours;
    free(ours);
    *file = (struct stat){0};
    /* It keeps the name for the note, and leads to nothing that is not mapped. */
    return mp_sprintf("/proc/%d/map_files/%s", target->pid, mp_base_name(theirs));
}

/* Its owner may swap the file before the planner opens it, so the planner is told which it is. */
static char *with_identity(const char *placement, const struct stat *file)
{
    uint64_t numbers[6] = {0};
    for (size_t i = 0; i < MP_COUNT(numbers); i++) {
        char *end;
        numbers[i] = strtoull(placement, &end, 16);
        placement = end + (*end == ',');
    }
    return mp_sprintf("%" PRIx64 ",%" PRIx64 ",%" PRIx64 ",%jx,%jx,%" PRIx64, numbers[0],
                      numbers[1], numbers[2], (uintmax_t)file->st_dev, (uintmax_t)file->st_ino,
                      numbers[5]);
}

/* The planner reads only files that the process has mapped, whatever that asks for. */
static mp_strings translate(const struct mp_target *target, const char *question, size_t size)
{
    mp_strings arguments = {0};
    struct stat file = {0};
    *MP_PUSH(arguments) =
        mp_sprintf("%.*smonitorprof/planner",
                   (int)(mp_base_name(target->measure) - target->measure), target->measure);
    *MP_PUSH(arguments) = mp_strdup("functions");
    for (const char *at = question + strlen(question) + 1; at < question + size;
         at += strlen(at) + 1) {
        size_t index = arguments.count;
        bool is_placement =
            index > MP_FIRST_OBJECT_ARGUMENT && (index - MP_FIRST_OBJECT_ARGUMENT) % 2;
        if (is_placement)
            *MP_PUSH(arguments) = with_identity(at, &file);
        else if (index == PROGRAM || index >= MP_FIRST_OBJECT_ARGUMENT)
            *MP_PUSH(arguments) = find_file(target, at, &file);
        else
            *MP_PUSH(arguments) = mp_strdup(at);
    }
    *MP_PUSH(arguments) = NULL;
    return arguments;
}

static bool run_planner(struct mp_target *target, char *const *arguments, const char *cache,
                        int output)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    int pid, status = 0;
    /* With no other variable it asks no debuginfod server. */
    char *environment[] = {cache ? mp_sprintf(MP_CACHE_VARIABLE "=%s", cache) : NULL, NULL};
    int error = posix_spawn(&pid, arguments[0], &actions, NULL, arguments, environment);
    free(*environment);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        return mp_fail(target, "cannot run %s: %s", arguments[0], strerror(error));
    waitpid(pid, &status, 0);
    return !status || mp_fail(target, "%s failed with status %d", arguments[0], status);
}

static bool hand_over(struct mp_visit *visit, const void *reply, size_t size)
{
    struct mp_letter *letter = &visit->mailbox.letter;
    letter->buffer_size = size;
    return mp_take_step(visit, MP_STEP_MAKE_ROOM, NULL, 0) &&
           (mp_poke(&visit->target, letter->buffer, reply, size) ||
            mp_fail(&visit->target, "it has ended"));
}

static bool hand_over_file(struct mp_visit *visit, int reply)
{
    size_t size = lseek(reply, 0, SEEK_END);
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, reply, 0);
    if (bytes == MAP_FAILED)
        return mp_fail(&visit->target, "the plan cannot be read: %s", strerror(errno));
    bool handed = hand_over(visit, bytes, size);
    munmap(bytes, size);
    return handed;
}

/* The cache is this command's user's, whoever the process belongs to. */
static bool answer(struct mp_visit *visit, char *const *arguments)
{
    const char *cache = mp_cache_parent(getenv(MP_CACHE_VARIABLE));
    struct mp_cached_plan kept =
        cache ? mp_fetch_plan(cache, (const char *const *)arguments) : (struct mp_cached_plan){0};
    if (kept.bytes) {
        bool handed = hand_over(visit, kept.bytes, kept.reply_size);
        munmap(kept.bytes, kept.mapped_size);
        return handed;
    }
    int reply = memfd_create("monitorprof-plan", MFD_CLOEXEC);
    bool planned =
        run_planner(&visit->target, arguments, cache, reply) && hand_over_file(visit, reply);
    if (reply >= 0)
        close(reply);
    return planned;
}

bool mp_plan_for(struct mp_visit *visit)
{
    struct mp_target *target = &visit->target;
    const struct mp_letter *letter = &visit->mailbox.letter;
    size_t size = MP_MIN(letter->buffer_size, LARGEST_QUESTION);
    char *question = mp_allocate(size + 1, 1);
    bool asked = mp_peek(target, letter->buffer, question, size) || mp_fail(target, "it has ended");
    mp_target_refresh(target);
    mp_strings arguments = translate(target, question, size);
    bool planned = asked && answer(visit, arguments.items);
    mp_strings_free(&arguments);
    free(question);
    return planned;
}
