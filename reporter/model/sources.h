/* The files behind a command's operands, each scanned, and ready to be read a second time. */
#pragma once

#include "dump/reader.h"
#include "dump/stream.h"
#include "model/inputs.h"

#include <sys/stat.h>

struct mp_dump_source {
    char *path;
    bool listed;          /* found in a folder, so it is no error if it is not a dump */
    FILE *spool;          /* a copy of a pipe's text */
    struct stat status;   /* before the scan */
    bool by_foreign_link; /* so it may be read, but leads to no live state */
    struct mp_stream_facts facts;
    struct mp_dump_index index;
};

typedef MP_VECTOR(struct mp_dump_source) mp_sources;

/* These return 0, or -1 with inputs->error set. */
int mp_sources_scan(struct mp_inputs *inputs, mp_sources *sources);
/* Scans a file again if it has grown. */
int mp_source_refresh(struct mp_inputs *inputs, struct mp_dump_source *source);
/* Visits the chosen sections. */
int mp_source_read(struct mp_inputs *inputs, struct mp_dump_source *source,
                   struct mp_dump_reader reader);

void mp_sources_free(mp_sources *sources);

__attribute__((format(printf, 2, 3))) void mp_inputs_warn(struct mp_inputs *inputs,
                                                          const char *format, ...);
