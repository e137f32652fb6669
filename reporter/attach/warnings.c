#include "attach/warnings.h"

#include "attach/claim.h"
#include "attach/images.h"
#include "base/text.h"
#include "cli/messages.h"
#include "profile/view.h"

#include <unistd.h>

enum { MOST_PATTERNS = 5 };

struct said {
    bool patterns, trace;
};

static void warn_of_image(struct mp_running_image *image, void *context)
{
    struct said *said = context;
    struct mp_view view = mp_view_of(image->found.live.base, image->found.live.size);
    size_t count = 0;
    MP_EACH_LINKED (&view, struct mp_remark, remark, view.state->unresolved)
        if (!said->patterns && remark->text && count++ < MOST_PATTERNS)
            mp_warn("'%s' is not measured: %s", mp_view_text(&view, remark->subject),
                    mp_view_text(&view, remark->text));
    if (count > MOST_PATTERNS)
        mp_warn("the report lists %zu more that are not", count - MOST_PATTERNS);
    said->patterns = true;
    if (view.state->trace.error && !said->trace)
        mp_warn("there will be no trace, since the process cannot write beside the dump (%s); put "
                "that in a folder that it may write to",
                mp_error_text(view.state->trace.error));
    said->trace |= view.state->trace.error != 0;
}

mp_pids mp_other_descendants_of(int pid)
{
    mp_pids descendants = mp_descendants_of(pid), others = {0};
    MP_EACH (each, descendants)
        if (*each != getpid() && mp_start_time(*each))
            *MP_PUSH(others) = *each;
    free(descendants.items);
    return others;
}

void mp_warn_of_gaps(const char *dump, const mp_pids *earlier_descendants)
{
    mp_each_running(dump, warn_of_image, &(struct said){0}, NULL);
    size_t count = 0;
    MP_EACH (pid, *earlier_descendants)
        count += mp_start_time(*pid) && !mp_image_in(*pid, dump, 0);
    if (count)
        mp_warn(
            "%zu of its descendants ran already, and %s not measured; --descendants takes them in",
            count, count == 1 ? "is" : "are");
}
