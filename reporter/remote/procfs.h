/* What /proc says of other processes. None of this stops them. */
#pragma once

#include "common/memory.h"

#include <stdbool.h>
#include <stdint.h>

typedef MP_VECTOR(int) mp_pids;

struct mp_mapping {
    uint64_t start, end, offset, inode;
    char *path;
    bool is_code;
};

typedef MP_VECTOR(struct mp_mapping) mp_mappings;

/* A file under /proc/PID, for the caller to free, or NULL. `size` may be NULL. */
__attribute__((format(printf, 3, 4))) char *mp_proc_file(int pid, size_t *size, const char *name,
                                                         ...);

/* The same as a descriptor, also if its first thread has ended. */
int mp_open_in_proc(int pid, const char *name, int flags);

/* What follows "NAME:" in a status file, or "". */
const char *mp_status_field(const char *status, const char *name);
/* The last number of that field, or 0. */
uint64_t mp_status_number(const char *status, const char *name, int base);

/* How many a thread's status shows; before Linux 5.9, 1 for any. */
uint64_t mp_seccomp_filters(const char *status);

/* An id under which /proc shows its memory: its own, unless its first thread has ended. */
int mp_living_thread(int pid);

/* When it started, which tells it from a later one with its id; 0 once it is ending. */
uint64_t mp_start_time(int pid);

/* The caller frees the items of these. */
mp_pids mp_threads_of(int pid);
mp_pids mp_all_processes(void);
/* Parents come before their children. */
mp_pids mp_descendants_of(int pid);
bool mp_has_had_children(int pid);
bool mp_has_pid(const mp_pids *pids, int pid);

mp_mappings mp_mappings_of(int pid);
void mp_mappings_free(mp_mappings *mappings);
const struct mp_mapping *mp_mapping_at(const mp_mappings *mappings, uint64_t address);
/* The first whose file's name matches. */
const struct mp_mapping *mp_find_mapping(const mp_mappings *mappings, const char *glob);

/* Whether an absolute path leads it to the file that it leads us to. */
bool mp_sees_same_file(int pid, const char *path);
