/* A user's own set: @PATH stands for the patterns in that file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MP_LARGEST_SET_FILE = 64 * 1024, MP_LONGEST_EXPANSION = 2 * MP_LARGEST_SET_FILE };

struct mp_expansion {
    char patterns[MP_LONGEST_EXPANSION];
    char message[512]; /* on the first fault, or "". All that is sound is still in `patterns`. */
    char path[4096], text[MP_LARGEST_SET_FILE + 2];
};

bool mp_names_set_file(const char *setting);

/* Relative paths start from `folder`. */
void mp_expand_set_files(const char *setting, const char *folder, struct mp_expansion *expansion);
