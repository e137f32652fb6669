/*
 * One file of the cache: the planner's reply, its inputs, the key and a trailer. Each part is
 * padded to a multiple of 8 bytes.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MP_ENTRY_MAGIC UINT64_C(0x316e616c70706d)
#define MP_ENTRY_ENDING ".plan"

enum { MP_LARGEST_ENTRY = 16 << 20, MP_ENTRY_NAME_SIZE = 48 };

/* What changes whenever a file does. All 0 but `error` if there is none to be seen. */
struct mp_file_sign {
    int64_t error;
    uint64_t device, inode, size;
    int64_t modified_ns, changed_ns;
};

/* A path that the planner has read or looked for. */
struct mp_plan_input {
    struct mp_file_sign sign;
    uint64_t size; /* with the path and its padding */
    char path[];
};

struct mp_entry_trailer {
    uint64_t magic;
    uint32_t reply_size, inputs_size, key_size, unused;
    uint64_t checksum; /* of all that comes before it */
};

static inline size_t mp_entry_padded(size_t size)
{
    return size + -size % sizeof(uint64_t);
}

struct mp_file_sign mp_sign_of(const char *path);

/* Whether each of these mp_plan_inputs still has its sign. */
bool mp_inputs_are_unchanged(const char *inputs, size_t size);

/*
 * The key is the planner's arguments, each with its NUL, less the addresses. This gives the part of
 * one argument.
 */
const char *mp_key_part(const char *const *arguments, size_t index);

void mp_name_entry(const char *const *arguments, char name[MP_ENTRY_NAME_SIZE]);

/* `size` is a multiple of 8. */
uint64_t mp_entry_checksum(const void *bytes, size_t size);

/*
 * If the entry is whole and still answers `arguments`, moves the reply at its start to their
 * addresses and returns its size. Otherwise 0.
 */
size_t mp_reuse_entry(char *entry, size_t size, const char *const *arguments);
