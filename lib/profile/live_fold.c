/* Moves the state of a process that has ended into its dump. */
#include "profile/live.h"

#include "base/sys.h"
#include "profile/dump_file.h"
#include "profile/section.h"

static bool is_of_run(const struct mp_dump_file *dump, const struct mp_live *live)
{
    return dump->run && dump->run == ((const struct mp_state *)live->base)->run;
}

/* Closes the dump. */
static bool fold_if(bool is_its_dump, const struct mp_live *live, const char *section,
                    struct mp_dump_file *dump)
{
    struct mp_view view = mp_view_of(live->base, live->size);
    struct stat status = {0};
    bool folded = is_its_dump && !mp_sys(SYS_fstat, live->fd, &status);
    /* Without a name, someone folded it while we waited for the dump. */
    if (folded && status.st_nlink) {
        folded = !(section ? mp_dump_append_text(dump, section) : mp_dump_append(dump, view));
        if (folded)
            mp_sys(SYS_unlinkat, live->folder, live->name, 0);
    }
    mp_dump_close(dump);
    return folded;
}

bool mp_live_fold(const struct mp_live *live, const char *section, const char *dump_path,
                  const struct stat *dump_status)
{
    struct mp_dump_file dump;
    return !mp_dump_open(dump_path, false, MP_REGULAR_FILE, &dump) &&
           fold_if(is_of_run(&dump, live) && mp_file_ids_equal(dump.id, mp_file_id_of(dump_status)),
                   live, section, &dump);
}

/*
 * A service that gave up root can still write to the state that it made as root. So the path in it
 * is only a hint, and the file there must itself say that it is this image's dump.
 */
bool mp_live_fold_unasked(const struct mp_live *live, uint64_t image)
{
    struct mp_view view = mp_view_of(live->base, live->size);
    struct mp_dump_file dump;
    return !mp_dump_open(mp_view_text(&view, view.state->dump_path), false, MP_REGULAR_FILE,
                         &dump) &&
           fold_if(is_of_run(&dump, live) &&
                       mp_dump_announces(&dump, image, view.state->announced_at),
                   live, NULL, &dump);
}
