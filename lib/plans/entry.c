#include "plans/entry.h"

#include "base/sys.h"
#include "base/text.h"
#include "plans/move.h"

#include <sys/stat.h>

static int64_t in_ns(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + time.tv_nsec);
}

struct mp_file_sign mp_sign_of(const char *path)
{
    struct stat file = {0};
    long error = mp_sys(SYS_newfstatat, AT_FDCWD, path, &file, 0);
    return (struct mp_file_sign){error,        file.st_dev,         file.st_ino,
                                 file.st_size, in_ns(file.st_mtim), in_ns(file.st_ctim)};
}

static bool are_equal(const struct mp_file_sign *a, const struct mp_file_sign *b)
{
    return a->error == b->error && a->device == b->device && a->inode == b->inode &&
           a->size == b->size && a->modified_ns == b->modified_ns && a->changed_ns == b->changed_ns;
}

bool mp_inputs_are_unchanged(const char *inputs, size_t size)
{
    for (size_t at = 0; at < size;) {
        const struct mp_plan_input *input = (const struct mp_plan_input *)(inputs + at);
        struct mp_file_sign now = mp_sign_of(input->path);
        if (!are_equal(&now, &input->sign))
            return false;
        at += input->size;
    }
    return true;
}

/* Reads a placement's BIAS and THUNK_AREA, and returns what follows them. */
static const char *read_addresses(const char *placement, uint64_t addresses[2])
{
    for (size_t i = 0; i < 2; i++) {
        const char *end = mp_parse_number(placement, 16, &addresses[i]);
        placement = end ? end + (*end == ',') : placement;
    }
    return placement;
}

const char *mp_key_part(const char *const *arguments, size_t index)
{
    uint64_t addresses[2];
    bool is_placement = index > MP_FIRST_OBJECT_ARGUMENT && (index - MP_FIRST_OBJECT_ARGUMENT) % 2;
    return is_placement ? read_addresses(arguments[index], addresses) : arguments[index];
}

/* Each step can be undone, so a change to one word always shows in the result. */
static uint64_t mix(uint64_t sum, uint64_t word)
{
    sum = (sum ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return sum ^ sum >> 32;
}

void mp_name_entry(const char *const *arguments, char name[MP_ENTRY_NAME_SIZE])
{
    uint64_t hash = MP_ENTRY_MAGIC;
    for (size_t i = 0; arguments[i]; i++) {
        for (const char *at = mp_key_part(arguments, i); *at; at++)
            hash = mix(hash, (uint8_t)*at);
        hash = mix(hash, 0);
    }
    mp_format(name, MP_ENTRY_NAME_SIZE, "%lx" MP_ENTRY_ENDING, hash);
}

uint64_t mp_entry_checksum(const void *bytes, size_t size)
{
    typedef uint64_t __attribute__((may_alias)) word;
    uint64_t sum = MP_ENTRY_MAGIC;
    for (size_t i = 0; i < size / sizeof(word); i++)
        sum = mix(sum, ((const word *)bytes)[i]);
    return sum;
}

/* Returns NULL unless the entry is just as a planner of this format wrote it. */
static const struct mp_entry_trailer *trailer_of(const char *entry, size_t size)
{
    if (size < sizeof(struct mp_entry_trailer) || size != mp_entry_padded(size))
        return NULL;
    const struct mp_entry_trailer *trailer = (const struct mp_entry_trailer *)(entry + size) - 1;
    bool is_whole = trailer->magic == MP_ENTRY_MAGIC &&
                    size == mp_entry_padded(trailer->reply_size) + trailer->inputs_size +
                                mp_entry_padded(trailer->key_size) + sizeof *trailer &&
                    trailer->checksum == mp_entry_checksum(entry, size - sizeof trailer->checksum);
    return is_whole ? trailer : NULL;
}

static bool is_key_of(const char *key, size_t size, const char *const *arguments)
{
    size_t at = 0;
    for (size_t i = 0; arguments[i]; i++) {
        const char *part = mp_key_part(arguments, i);
        if (at >= size || !mp_equal(key + at, part))
            return false;
        at += mp_length(part) + 1;
    }
    return at == size;
}

size_t mp_reuse_entry(char *entry, size_t size, const char *const *arguments)
{
    const struct mp_entry_trailer *trailer = trailer_of(entry, size);
    if (!trailer)
        return 0;
    const char *inputs = entry + mp_entry_padded(trailer->reply_size);
    /* The planner is among the inputs, so from here on the reply has the layout that we know. */
    if (!is_key_of(inputs + trailer->inputs_size, trailer->key_size, arguments) ||
        !mp_inputs_are_unchanged(inputs, trailer->inputs_size))
        return 0;
    struct mp_plan_list objects = mp_summary_of(entry, trailer->reply_size)->objects;
    for (size_t i = 0; i < objects.count; i++) {
        uint64_t addresses[2] = {0};
        read_addresses(arguments[MP_FIRST_OBJECT_ARGUMENT + 2 * i + 1], addresses);
        if (!mp_move_plan(entry, MP_PLAN_ITEMS(struct mp_plan_object, entry, objects) + i,
                          addresses[0], addresses[1]))
            return 0;
    }
    return trailer->reply_size;
}
