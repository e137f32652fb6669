/* Where an image's files go. Each returns false if the path does not fit in PATH_MAX. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* MONITORPROF_OUTPUT, absolute and with its % filled in. */
bool mp_dump_path(char *path, const char *program, const char *host, uint32_t pid);
bool mp_dump_path_has_pid(void);

bool mp_state_folder(char *path);
bool mp_state_path(char *path, uint64_t image);
bool mp_unannounced_state_path(char *path, uint64_t run, uint64_t image);

/* Of the queues that the run's processes share: see features/locks/sharing.h. */
#define MP_QUEUES_SUFFIX ".locks"
bool mp_shared_queues_path(char *path);

/* The image or run in the name of one of this user's files, or 0. Anyone can make such a name. */
uint64_t mp_number_of_own_file(const char *name, const char *suffix);
