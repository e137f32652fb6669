/* What a process's own memory says of its recording. No file is written on that word. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct mp_claim {
    char *dump; /* for the caller to free; NULL if it is not being recorded */
    uint64_t run, image;
    bool is_attached, is_detaching, is_of_other_release;
};

struct mp_claim mp_claim_of(int pid);

/* Its image if it names that absolute path, even of a file that is gone; or 0. A `run` of 0 is any.
 */
uint64_t mp_image_in(int pid, const char *dump, uint64_t run);
