/* A dump file that several processes add to, one at a time. Allocates nothing. */
#pragma once

#include "profile/version.h"
#include "profile/view.h"

#include "base/guarded_open.h"

#include <limits.h>

struct mp_dump_file {
    int fd;
    bool regular, locked;
    bool is_ours; /* no other user can have written it */
    struct mp_file_id id;
    uint64_t size; /* up to the end of the last whole addition */
    uint64_t run;  /* that began it; 0 if it is empty or no dump */
    uint64_t started_s;
};

/*
 * Opens and locks the file. Returns 0, an error of mp_open_guarded(), or -ENOLCK if another
 * process keeps the lock. Close it soon: others are waiting.
 */
int mp_dump_open(const char *path, bool create, enum mp_file_kinds kinds,
                 struct mp_dump_file *file);
void mp_dump_close(struct mp_dump_file *file);

/* These return 0, or a negative errno with the file as it was. */
/* Replaces what the file holds with the first lines of a run. */
int mp_dump_begin(struct mp_dump_file *file, uint64_t run, uint64_t started_s);
/* Also notes in the state which file this was. */
int mp_dump_announce(struct mp_dump_file *file, struct mp_state *state, const char *state_path);
int mp_dump_append(struct mp_dump_file *file, struct mp_view view);
int mp_dump_append_text(struct mp_dump_file *file, const char *section);

/* Whether the file has the `live` line of an image, at `offset` or later. */
bool mp_dump_announces(const struct mp_dump_file *file, uint64_t image, uint64_t offset);

static inline struct mp_file_id mp_file_id_of(const struct stat *status)
{
    return (struct mp_file_id){status->st_dev, status->st_ino, status->st_uid};
}

/* The owner counts too, since a removed file's number can go to anyone's next file. */
static inline bool mp_file_ids_equal(struct mp_file_id a, struct mp_file_id b)
{
    return a.device == b.device && a.inode == b.inode && a.owner == b.owner;
}

/* The run that began an open file, or 0. It takes no lock. */
uint64_t mp_dump_run_of(int fd);

/* The image that began the file, or 0. */
uint64_t mp_dump_first_image(const struct mp_dump_file *file);

/* write() to the end, without the SIGPIPE or SIGXFSZ that a failure would raise. */
int mp_write_quietly(int fd, const char *text, size_t length);
