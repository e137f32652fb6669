#include "bind/running.h"

#include "base/text.h"
#include "bind/bind.h"
#include "bind/got.h"
#include "bind/journal.h"
#include "bind/rebind.h"
#include "bind/redirects.h"
#include "bind/request.h"
#include "runtime/next.h"
#include "runtime/registry.h"
#include "runtime/settings.h"
#include "visit/mailbox.h"

/* Stands until the last step, for a visitor that is killed and a child that is forked meanwhile. */
static const char unfinished[] =
    "its binding was cut short, or the process was forked during it; 'monitorprof ctl FILE add' "
    "takes it in";

static struct mp_request *request;

static size_t count_patterns(const char *list)
{
    size_t count = 0;
    for (struct mp_pattern pattern; mp_patterns_next(&list, &pattern);)
        count++;
    return count;
}

/* Asking for an allocator by name gets it a patch, which sees calls through pointers too. */
static void add_allocators_with_pointers(char *patterns)
{
    for (uint32_t probe = 0; probe < MP_CATALOG_SIZE; probe++) {
        const struct mp_loaded *definer = mp_loaded_at(mp_next_entry(probe));
        size_t length = mp_length(patterns);
        if (!mp_is_reached_by_pointer(probe) || !definer ||
            mp_next_entry(probe) != (uintptr_t)mp_next[probe] ||
            !mp_patterns_select_catalog(patterns, probe, definer->mapped.path))
            continue;
        mp_format(patterns + length, MP_MAILBOX_TEXT_SIZE - length, "%s,%s:%s",
                  mp_patterns_imply_default(patterns) ? "," MP_DEFAULT_PATTERNS : "",
                  mp_base_name(definer->mapped.path), mp_catalog[probe].name);
    }
}

static void mark_unfinished(const char *cursor)
{
    for (struct mp_pattern pattern; mp_patterns_next(&cursor, &pattern);) {
        char text[256];
        mp_format(text, sizeof text, "%.*s", (int)pattern.text.length, pattern.text.at);
        if (mp_pattern_is_by_name(&pattern))
            mp_set_unresolved(text, unfinished);
    }
}

static void drop_request(void)
{
    if (request)
        mp_request_free(request);
    request = NULL;
}

static bool is_pending(const struct mp_edit *edit, const void *unused)
{
    (void)unused;
    return edit->is_pending;
}

static void settle_edits(void)
{
    MP_EACH_EDIT (edit) {
        if (!edit->is_pending)
            continue;
        edit->is_pending = !mp_edit_is_in_place(edit);
        if (!edit->starts_function)
            continue;
        struct mp_function *function = mp_function_of(edit->probe);
        if (mp_has_wrapper(edit->probe) && edit->is_pending)
            mp_note("shadowed",
                    "calls to %s through pointers are not counted: it could not be patched",
                    mp_catalog[edit->probe].name);
        else if (edit->is_pending)
            mp_set_unresolved(
                mp_at(function->name),
                "its code could not be changed while the program ran: a thread stayed "
                "in its first instructions, or could not be stopped; 'monitorprof "
                "ctl FILE add' tries again");
        else if (!mp_has_wrapper(edit->probe))
            function->is_added = 1;
    }
    mp_journal_drop_if(is_pending, NULL);
}

const char *mp_running_ask(char *patterns, size_t *size)
{
    drop_request();
    mp_loaded_refresh();
    settle_edits();
    size_t earlier = count_patterns(mp_settings.functions) - count_patterns(patterns);
    mp_bind_join_running();
    if (!mp_is_preloaded())
        mp_redirect_to_wrappers();
    mp_apply_redirects();
    mark_unfinished(patterns);
    add_allocators_with_pointers(patterns);
    if (mp_bind_choose(patterns))
        request = mp_request_for_running(patterns, earlier);
    return request ? mp_request_arguments(request, size) : NULL;
}

char *mp_running_make_room(size_t size)
{
    return request ? mp_request_room(request, size) : NULL;
}

void mp_running_carry_out(void)
{
    mp_loaded_refresh();
    if (request)
        mp_request_carry_out(request);
    drop_request();
}

void mp_running_settle(void)
{
    drop_request();
    mp_loaded_refresh();
    settle_edits();
    mp_apply_redirects_again();
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_remark, remark, mp_state->unresolved)
        if (remark->text && mp_equal(mp_at(remark->text), unfinished))
            mp_store(&remark->text, 0);
}

static int note_if_unseen(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    struct mp_object object = mp_object_listed(info);
    const struct mp_loaded *known = mp_loaded_at(object.start);
    if ((!known || !known->redirected) && mp_find(object.path, "/") &&
        !mp_is_own_code(object.start))
        mp_note("shadowed",
                "the calls of %s are not counted: it was opened later, and has no usual DT_INIT; "
                "'monitorprof ctl FILE add @alloc' takes such libraries in",
                mp_base_name(object.path));
    return 0;
}

void mp_note_unseen_objects(void)
{
    if (mp_loaded_count && !mp_is_preloaded())
        dl_iterate_phdr(note_if_unseen, NULL);
}

void mp_unbind(void)
{
    mp_bind_stop();
    mp_restore_slots();
    mp_next_restore();
    mp_got_switch_off();
}

void mp_release_bindings(const uint64_t *pinned, size_t count)
{
    drop_request();
    mp_journal_clear(pinned, count);
    mp_got_release();
    mp_forget_redirects(NULL);
    mp_forget_missing_patterns();
    mp_loaded_clear();
}
