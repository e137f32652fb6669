/* The text of a dump section: lines, fields, quoting and the check sum. Allocates nothing. */
#pragma once

#include "profile/live.h"
#include "profile/view.h"

enum { MP_WRITER_BUFFER = 32 * 1024, MP_COARSE_BUCKETS = MP_OCTAVES * MP_COARSE_PER_OCTAVE };

/* Too large for a small stack: mp_write_section() maps one. */
struct mp_writer {
    struct mp_view view;
    struct mp_sink sink;
    int error;
    uint32_t check;
    size_t length, column, flushed;
    uint64_t elapsed, recorded;
    uint32_t sample; /* of `settings`: records at that rate do not repeat it */
    /* Higher ids came after their part of the section was written, and so are not defined in it. */
    uint32_t last_module, last_site, last_stack;
    uint8_t defined[MP_MAX_FUNCTIONS / 8], defined_locks[MP_MAX_LOCKS / 8];
    uint64_t coarse[MP_COARSE_BUCKETS];
    char buffer[MP_WRITER_BUFFER];
    /* Copies of what a running process may overwrite. */
    struct mp_histogram_copy {
        uint64_t count, sum, min, max;
        size_t bucket_count;
        struct mp_bucket_copy {
            uint64_t lowest, count;
        } buckets[MP_BUCKETS];
    } histogram;
    struct mp_slow_call slow_call;
    uint8_t backlog[MP_BACKLOG_SIZE];
};

/* Starts a line. */
void mp_put_line(struct mp_writer *writer, const char *keyword);
/* Appends as mp_format() would, up to 127 bytes. */
__attribute__((format(printf, 2, 3))) void mp_put(struct mp_writer *writer, const char *format,
                                                  ...);
/* " key=value"; nothing for 0, which is what an absent number means. */
void mp_put_number(struct mp_writer *writer, const char *key, uint64_t value);
/* " key=" and the quoted text, or the text alone for a NULL key. */
void mp_put_text(struct mp_writer *writer, const char *key, const char *text);
/* Before a bare value: starts a new `keyword` line if this one is full or `first`. */
void mp_put_wrap(struct mp_writer *writer, const char *keyword, bool first);
/* Writes the `end` line and hands everything to the sink. Returns 0 or the sink's error. */
int mp_put_end(struct mp_writer *writer);

/* How a byte is spelt between quotes. `spelling` needs 5 bytes. */
void mp_escape(char byte, char *spelling);
