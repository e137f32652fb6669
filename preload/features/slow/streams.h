/* Evidence that a call of fread or fwrite slept on its stream's lock, and not in the I/O. */
#pragma once

#include "runtime/registry.h"

#include <stdio.h>

enum mp_stream_use { MP_STREAM_UNDECIDED, MP_STREAM_NONE, MP_STREAM_READ, MP_STREAM_WRITE };

bool mp_is_of_glibc(const struct mp_function *function);

const FILE *mp_look_at_stream(struct mp_function *function, uint64_t bytes,
                              const uint64_t *arguments);

/* Before a call of a function with a role: its stream if that is locked, or else NULL. */
MP_INLINE const FILE *mp_taken_stream(uint32_t probe, uint64_t bytes, const uint64_t *arguments)
{
    struct mp_function *function = mp_function_of(probe);
    return mp_likely(function->stream_use == MP_STREAM_NONE)
               ? NULL
               : mp_look_at_stream(function, bytes, arguments);
}

/* Looks again as the last thing before the call, since opening its frame may have taken long. */
MP_COLD void mp_note_taken_stream(const FILE *stream);

/* Of the call that has just ended. */
bool mp_found_stream_taken(const struct mp_thread *thread, const struct mp_function *function);
/* For such a call that blocked, in `most_blocks` sleeps at most. */
bool mp_slept_on_stream(const struct mp_thread *thread, const struct mp_function *function,
                        const struct mp_record *call, uint64_t most_blocks);
