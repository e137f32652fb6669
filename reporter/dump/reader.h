/*
 * Reads a dump in two passes, since a later section can replace an earlier one: a quick scan for
 * what it holds, then a parse of the sections that the caller has chosen.
 */
#pragma once

#include "common/memory.h"
#include "dump/section.h"
#include "profile/version.h"

#include <stdio.h>

enum {
    MP_LONGEST_LINE = 16 << 20,
    MP_MOST_ENTRIES = 2000000,
};

enum mp_entry_kind { MP_ENTRY_LIVE, MP_ENTRY_SECTION, MP_ENTRY_CUT };

struct mp_dump_entry {
    enum mp_entry_kind kind;
    bool finished; /* a section whose process had ended */
    bool detached; /* ...or had been detached from */
    bool damaged;  /* a section that fails its check: reading it tells where */
    bool chosen;   /* set by the caller */
    size_t line;
    uint64_t image, run, pid, started_ns, elapsed;
    char *state; /* of a `live` line */
    char *text;  /* that line, or a section converted from the original format */
};

struct mp_dump_index {
    MP_VECTOR(struct mp_dump_entry) entries;
    MP_VECTOR(uint64_t) keys; /* of its `live` lines */
    uint64_t run;             /* that began the file; 0 in a snapshot or a merge */
    char *states;             /* the folder that its `attached` line names, or NULL */
    bool foreign;             /* the scan failed because this is some other kind of file */
    bool original;            /* the `Processor clock:` format: every section has its `text` */
};

struct mp_dump_reader {
    const char *name; /* for messages and for mp_section.source */
    void (*visit)(void *context, struct mp_section *section);
    void *context;
    bool keep_text; /* for a copy, which needs no buckets */
    bool skip_rings;
    char *error; /* "NAME:LINE: what is wrong" after a result of -1; the caller frees it */
};

/* These return 0 or -1. Free the index in either case. */
int mp_dump_scan(struct mp_dump_reader *reader, FILE *in, struct mp_dump_index *index);
/* `in` is the same text from its start; for the original format it is not used. */
int mp_dump_read(struct mp_dump_reader *reader, FILE *in, const struct mp_dump_index *index);
/* Reads one section that this program has just written. */
int mp_dump_read_text(struct mp_dump_reader *reader, const char *text);
void mp_dump_index_free(struct mp_dump_index *index);
