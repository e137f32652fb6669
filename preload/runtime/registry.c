#include "runtime/registry.h"

#include "base/hash.h"
#include "base/text.h"
#include "profile/changes.h"
#include "profile/recorded.h"
#include "runtime/storage.h"

enum { NAME_CHAINS = 4096, MOST_NOTES = 256, LONGEST_NOTE = 512 };

_Static_assert(MP_CATALOG_SIZE <= MP_COUNT(mp_state->first_functions), "see mp_is_off()");

bool mp_has_named_unlock;

/* Probe numbers, which a forked child keeps. */
static uint16_t by_name[NAME_CHAINS];

static void open_registry(struct mp_aside *aside)
{
    mp_step_aside(aside);
    mp_lock_word(&mp_image.registry_lock);
}

static void close_registry(struct mp_aside *aside)
{
    mp_unlock_word(&mp_image.registry_lock);
    mp_step_back(aside);
}

/* The next function's record. It counts once function_count has been raised. */
static struct mp_function *next_function(void)
{
    uint32_t probe = mp_state->function_count;
    if (probe < MP_COUNT(mp_state->first_functions) && probe % MP_FUNCTIONS_PER_PAGE == 0)
        mp_state->function_pages[probe / MP_FUNCTIONS_PER_PAGE] =
            mp_ref_of(&mp_state->first_functions[probe]);
    if (probe == MP_MAX_FUNCTIONS ||
        !mp_ensure(&mp_state->function_pages[probe / MP_FUNCTIONS_PER_PAGE],
                   sizeof(struct mp_function) * MP_FUNCTIONS_PER_PAGE, NULL))
        return NULL;
    return mp_function_of(probe);
}

/* Functions come in runs from one object, which then share its name and its folder. */
static mp_ref store_place(uint32_t probe, const char *text)
{
    for (uint32_t back = 1; back <= MP_MIN(probe, 8U); back++) {
        const struct mp_function *earlier = mp_function_of(probe - back);
        if (earlier->object && mp_equal(mp_at(earlier->object), text))
            return earlier->object;
        if (earlier->folder && mp_equal(mp_at(earlier->folder), text))
            return earlier->folder;
    }
    return mp_store_text(text);
}

static bool store_name(uint32_t probe, const struct mp_function_name *name)
{
    struct mp_function *function = mp_function_of(probe);
    function->name = *name->name ? mp_store_text(name->name) : 0;
    function->object = *name->object ? store_place(probe, name->object) : 0;
    function->folder = *name->folder ? store_place(probe, name->folder) : 0;
    function->source = *name->source ? mp_store_text(name->source) : 0;
    return !function->name == !*name->name && !function->object == !*name->object &&
           !function->folder == !*name->folder && !function->source == !*name->source;
}

static bool has_name(const struct mp_function *function, const struct mp_function_name *name)
{
    return mp_equal(mp_text_at(function->name), name->name) &&
           mp_equal(mp_text_at(function->object), name->object) &&
           mp_equal(mp_text_at(function->folder), name->folder) &&
           mp_equal(mp_text_at(function->source), name->source);
}

bool mp_registry_start(void)
{
    /* From an earlier visit. Reading an untouched page costs no memory. */
    for (size_t i = 0; i < NAME_CHAINS; i++)
        if (by_name[i])
            by_name[i] = 0;
    mp_has_named_unlock = false;
    for (uint32_t probe = 0; probe <= MP_PROBE_CALIBRATION; probe++) {
        struct mp_function *function = next_function();
        if (!function)
            return false;
        if (mp_has_wrapper(probe)) {
            function->role = mp_catalog[probe].role;
            function->lock_kind = mp_catalog[probe].lock_kind;
        }
        function->may_recurse = probe == MP_PROBE_CALIBRATION;
        mp_state->function_count++;
    }
    return true;
}

void mp_place_catalog_function(uint32_t probe, const char *path)
{
    mp_store_release(&mp_function_of(probe)->object, store_place(probe, mp_base_name(path)));
}

static uint16_t *chain_of(const struct mp_function_name *name)
{
    uint32_t hash = mp_hash_text(name->name) + mp_hash_text(name->object) +
                    mp_hash_text(name->folder) + mp_hash_text(name->source);
    return &by_name[hash % NAME_CHAINS];
}

static uint32_t find_or_add(const struct mp_function_name *name, enum mp_binding binding,
                            enum mp_role role)
{
    uint16_t *chain = chain_of(name);
    for (uint32_t probe = *chain; probe; probe = mp_function_of(probe)->next_by_name) {
        if (has_name(mp_function_of(probe), name)) {
            mp_has_named_unlock |= mp_role_of(probe) == MP_ROLE_UNLOCK;
            return probe;
        }
    }
    uint32_t probe = mp_state->function_count;
    struct mp_function *function = next_function();
    if (!function || !store_name(probe, name))
        return MP_NO_PROBE;
    function->binding = binding;
    function->off = mp_state->is_switched_off;
    function->role = role;
    function->lock_kind = MP_KIND_USER;
    function->may_recurse = true;
    function->listed = 1;
    function->next_by_name = *chain;
    mp_has_named_unlock |= role == MP_ROLE_UNLOCK;
    mp_store_release(&mp_state->function_count, probe + 1);
    *chain = probe;
    /* `ctl remove` may have switched off the function that releases its locks. */
    if (mp_role_takes_lock(role) && mp_load(&mp_state->changes)) {
        struct mp_view view = mp_own_view();
        mp_settle_switches(&view);
    }
    return probe;
}

uint32_t mp_register_function(const struct mp_function_name *name, enum mp_binding binding,
                              enum mp_role role)
{
    if (mp_state == &mp_blank_state)
        return MP_NO_PROBE;
    struct mp_aside aside;
    open_registry(&aside);
    uint32_t probe = find_or_add(name, binding, role);
    close_registry(&aside);
    if (probe == MP_NO_PROBE)
        mp_note("limit", "there is room for %d functions, and further ones were not measured",
                MP_MAX_FUNCTIONS);
    return probe;
}

void mp_switch_off_functions(void)
{
    struct mp_aside aside;
    open_registry(&aside);
    __atomic_store_n(&mp_state->is_switched_off, 1, __ATOMIC_SEQ_CST);
    for (uint32_t probe = 0; probe < mp_state->function_count; probe++)
        mp_store(&mp_function_of(probe)->off, 1);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    struct mp_view view = mp_own_view();
    MP_EACH_LINKED (&view, struct mp_thread, thread, mp_state->threads)
        MP_EACH_LINKED (&view, struct mp_cell, cell, thread->cells)
            mp_store(&cell->match, 0);
    close_registry(&aside);
}

static void add_remark(mp_ref *list, const char *subject, const char *text)
{
    struct mp_remark *remark = mp_allocate_shared(sizeof *remark);
    if (remark && (remark->subject = mp_store_text(subject)) &&
        (remark->text = mp_store_text(text)))
        mp_push(list, remark, &remark->next);
}

void mp_note(const char *kind, const char *format, ...)
{
    if (mp_state == &mp_blank_state)
        return;
    static char text[LONGEST_NOTE];
    struct mp_aside aside;
    open_registry(&aside);
    va_list arguments;
    va_start(arguments, format);
    mp_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    struct mp_view view = mp_own_view();
    unsigned count = 0;
    bool known = false;
    MP_EACH_LINKED (&view, struct mp_remark, note, mp_state->notes) {
        known |= mp_equal(mp_at(note->text), text);
        count++;
    }
    if (!known && count < MOST_NOTES)
        add_remark(&mp_state->notes, kind, text);
    else if (!known && count == MOST_NOTES)
        add_remark(&mp_state->notes, "limit", "there were more notes than these");
    close_registry(&aside);
}

void mp_set_unresolved(const char *pattern, const char *reason)
{
    if (mp_state == &mp_blank_state)
        return;
    struct mp_aside aside;
    open_registry(&aside);
    struct mp_view view = mp_own_view();
    struct mp_remark *known = NULL;
    MP_EACH_LINKED (&view, struct mp_remark, remark, mp_state->unresolved)
        if (mp_equal(mp_at(remark->subject), pattern))
            known = remark;
    if (!known && reason)
        add_remark(&mp_state->unresolved, pattern, reason);
    else if (known && !(reason && known->text && mp_equal(mp_at(known->text), reason)))
        mp_store_release(&known->text, reason ? mp_store_text(reason) : 0);
    close_registry(&aside);
}

uint32_t mp_functions_known_here(const struct mp_state *parent)
{
    if (parent->function_count <= MP_PROBE_CALIBRATION + 1)
        return parent->function_count;
    uint32_t last = MP_PROBE_CALIBRATION;
    for (size_t i = 0; i < NAME_CHAINS; i++)
        last = MP_MAX(last, (uint32_t)by_name[i]);
    return last + 1;
}

void mp_registry_take_over(uint32_t known)
{
    for (uint32_t probe = known; probe < mp_state->function_count; probe++) {
        const struct mp_function *function = mp_function_of(probe);
        *chain_of(&(struct mp_function_name){
            mp_text_at(function->name), mp_text_at(function->object), mp_text_at(function->folder),
            mp_text_at(function->source)}) = probe;
    }
}

static bool inherit_rules(struct mp_function *function, const struct mp_lock_rules *rules)
{
    struct mp_lock_rules *copy = rules ? mp_allocate_shared(sizeof *copy) : NULL;
    if (copy)
        mp_copy(copy, rules, sizeof *copy);
    function->rules = mp_ref_of(copy);
    return copy || !rules;
}

bool mp_registry_inherit(struct mp_state *parent)
{
    struct mp_view view = mp_view_of(parent, mp_storage_inherited_size());
    uint32_t count = mp_functions_known_here(parent);
    mp_state->is_switched_off = parent->is_switched_off;
    for (uint32_t probe = 0; probe < count; probe++) {
        const struct mp_function *from = mp_view_function(&view, probe);
        struct mp_function *to = next_function();
        if (!from || !to)
            return false;
        *to = (struct mp_function){.next_by_name = from->next_by_name,
                                   .binding = from->binding,
                                   .off = from->off,
                                   .role = from->role,
                                   .argument = from->argument,
                                   .factor = from->factor,
                                   .lock_kind = from->lock_kind,
                                   .may_recurse = from->may_recurse,
                                   .listed = from->listed,
                                   .steered = from->steered,
                                   .obstacle = from->obstacle,
                                   .measured = mp_recorded_afresh(from->measured)};
        struct mp_function_name name = {
            mp_view_text(&view, from->name), mp_view_text(&view, from->object),
            mp_view_text(&view, from->folder), mp_view_text(&view, from->source)};
        if (!store_name(probe, &name) ||
            !inherit_rules(to, MP_VIEW(&view, struct mp_lock_rules, from->rules)))
            return false;
        mp_state->function_count++;
    }
    MP_EACH_LINKED (&view, struct mp_remark, note, parent->notes)
        if (!mp_equal(mp_view_text(&view, note->subject), "state"))
            add_remark(&mp_state->notes, mp_view_text(&view, note->subject),
                       mp_view_text(&view, note->text));
    MP_EACH_LINKED (&view, struct mp_remark, pattern, parent->unresolved)
        if (pattern->text)
            add_remark(&mp_state->unresolved, mp_view_text(&view, pattern->subject),
                       mp_view_text(&view, pattern->text));
    return true;
}
