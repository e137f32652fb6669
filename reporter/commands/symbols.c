#include "base/text.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "commands.h"
#include "common/memory.h"
#include "elf/demangle.h"
#include "elf/explain.h"
#include "elf/plan.h"
#include "model/filter.h"
#include "render/json.h"
#include "render/table.h"
#include "symbols/libraries.h"

struct listing {
    bool as_json;
    struct mp_table *table;
    json_object *functions;
    bool is_wrapped[MP_CATALOG_SIZE];
};

static void take_option(void *settings, int key, char *value)
{
    (void)key;
    ((struct listing *)settings)->as_json = mp_option_choice("--format", value, "text|json");
}

static const struct mp_usage usage = {
    .operands = "PROGRAM [PATTERN]",
    .summary = "Lists the functions of PROGRAM and its libraries that PATTERN would select as "
               "MONITORPROF_FUNCTIONS, and how each would be measured or why it cannot be. PROGRAM "
               "may be a library, and is not run.",
    .examples = "  monitorprof symbols ./prog 'prog:*'\n"
                "  monitorprof symbols sqlite3 'sqlite3_step,sqlite3_prepare*'\n",
    .options = (const struct argp_option[]){{"format", 'F', "FORMAT", 0, "text or json", 0}, {0}},
    .take = take_option,
    .least = 1,
    .most = 2};

static char *describe(const struct mp_chosen *function)
{
    if (function->refusal && function->binding == MP_BINDING_PRELOAD)
        return mp_sprintf("calls from inside its object are not counted: %s", function->refusal);
    if (function->refusal)
        return mp_strdup(function->refusal);
    return function->count_only ? mp_strdup("counted, not timed: it depends on its return address")
                                : NULL;
}

static void list_function(struct listing *listing, const struct mp_chosen *function,
                          const char *object)
{
    const char *name = function->symbol->name;
    bool refused = function->refusal && function->binding != MP_BINDING_PRELOAD;
    const char *binding = refused ? NULL : mp_binding_name(function->binding);
    char *readable = mp_demangle(name), *remark = describe(function);
    if (listing->as_json) {
        json_object *entry = mp_json_object(listing->functions, NULL);
        mp_json_string(entry, "name", name);
        mp_json_string(entry, "readable", readable ? readable : name);
        mp_json_string(entry, "object", object);
        mp_json_string(entry, "binding", binding);
        mp_json_string(entry, "remark", remark);
    } else {
        mp_table_row(listing->table, refused ? MP_YELLOW : MP_PLAIN);
        mp_table_cell(listing->table, "%s", refused ? "none" : binding);
        mp_table_cell(listing->table, "%s", object);
        mp_table_cell(listing->table, "%s%s%s", readable ? readable : name, remark ? "  -- " : "",
                      remark ? remark : "");
    }
    free(readable);
    free(remark);
}

/* A wrapper calls the first library that exports its name. */
static void find_wrapped(struct listing *listing, const struct mp_elf_object *object,
                         uint64_t wrapped[MP_CATALOG_SIZE])
{
    for (unsigned probe = 0; probe < MP_CATALOG_SIZE && !object->is_program; probe++) {
        for (size_t i = 0; i < object->symbol_count && !listing->is_wrapped[probe]; i++) {
            const struct mp_elf_symbol *symbol = &object->symbols[i];
            if (symbol->dynamic_index && !strcmp(symbol->name, mp_catalog[probe].name)) {
                wrapped[probe] = symbol->address;
                listing->is_wrapped[probe] = true;
            }
        }
    }
}

static void list_object(struct listing *listing, struct mp_selector *selector,
                        const struct mp_elf_object *object)
{
    uint64_t wrapped[MP_CATALOG_SIZE] = {0};
    find_wrapped(listing, object, wrapped);
    struct mp_plan plan;
    if (!mp_plan_object(&plan, selector, object, mp_trial_placement(), wrapped))
        mp_out_of_memory();
    for (size_t i = 0; i < plan.function_count; i++) {
        const struct mp_chosen *function = &plan.functions[i];
        if (function->has_own_row) {
            struct mp_elf_symbol wrapper = {.name = (char *)mp_catalog[function->catalog].name};
            list_function(listing,
                          &(struct mp_chosen){.symbol = &wrapper, .binding = MP_BINDING_PRELOAD},
                          mp_base_name(object->path));
        }
        list_function(listing, function, mp_base_name(object->path));
    }
    mp_plan_free(&plan);
}

static void list_unresolved(json_object *unresolved, struct mp_selector *selector,
                            const struct mp_elf_object *objects, size_t object_count)
{
    size_t count;
    const struct mp_wish *wishes = mp_selector_wishes(selector, &count);
    for (const struct mp_wish *wish = wishes; wish < wishes + count; wish++) {
        if (wish->found)
            continue;
        char reason[512] = "";
        char *text = mp_sprintf("%.*s", (int)wish->pattern.text.length, wish->pattern.text.at);
        mp_explain_missing(&wish->pattern, objects, object_count, true, reason, sizeof reason);
        if (unresolved) {
            json_object *entry = mp_json_object(unresolved, NULL);
            mp_json_string(entry, "pattern", text);
            mp_json_string(entry, "reason", reason);
        } else {
            mp_message("%s: %s", text, reason);
        }
        free(text);
    }
}

static struct mp_elf_object *open_objects(const char *program, size_t *count)
{
    char *located = mp_locate_program(program), *real = realpath(located, NULL);
    const char *path = real ? real : located;
    struct mp_elf_object first;
    const char *fault = mp_elf_open(path, &first);
    if (fault)
        mp_die("cannot read %s: %s", program, fault);
    if (first.is_program && !first.interpreter)
        mp_die("%s is %s, so measure.so cannot be loaded into it", program,
               first.is_go ? "a statically linked Go program" : "statically linked");
    mp_patterns_name_program(first.path, program);
    mp_strings libraries = mp_needed_libraries(path);
    struct mp_elf_object *objects = mp_allocate(libraries.count + 1, sizeof *objects);
    objects[0] = first;
    *count = 1;
    MP_EACH (library, libraries) {
        if ((fault = mp_elf_open(*library, &objects[*count])))
            mp_warn("cannot read %s: %s", *library, fault);
        else
            ++*count;
    }
    mp_strings_free(&libraries);
    free(real);
    free(located);
    return objects;
}

int mp_command_symbols(int argc, char **argv)
{
    struct listing listing = {0};
    struct mp_operands operands = mp_parse_options(&usage, argc, argv, &listing);
    const char *setting = operands.count > 1 ? operands.items[1] : "*";
    char message[256];
    if (!mp_patterns_validate(setting, message, sizeof message))
        mp_die("%s", strchr(message, ' ') + 1);
    setting = mp_check_patterns("PATTERNS", setting);
    char *patterns =
        mp_sprintf("%s,%s", setting, mp_patterns_imply_default(setting) ? MP_DEFAULT_PATTERNS : "");
    /* A measured program never asks a server for symbols, and this must show what it would find. */
    unsetenv("DEBUGINFOD_URLS");
    size_t count;
    struct mp_elf_object *objects = open_objects(operands.items[0], &count);
    struct mp_selector *selector = mp_selector_new(patterns);
    if (!selector)
        mp_out_of_memory();

    json_object *document = listing.as_json ? mp_json_object(NULL, NULL) : NULL;
    if (document) {
        listing.functions = mp_json_array(document, "functions");
    } else {
        listing.table = mp_table_new();
        mp_table_column(listing.table, "binder", MP_LEFT);
        mp_table_column(listing.table, "object", MP_LEFT);
        mp_table_column(listing.table, "function", MP_LEFT);
    }
    for (size_t i = 0; i < count; i++)
        list_object(&listing, selector, &objects[i]);
    if (!document)
        mp_table_print(listing.table, stdout);
    list_unresolved(document ? mp_json_array(document, "unresolved") : NULL, selector, objects,
                    count);
    if (document)
        mp_json_print(document, stdout);

    mp_selector_free(selector);
    for (size_t i = 0; i < count; i++)
        mp_elf_close(&objects[i]);
    free(objects);
    free(patterns);
    return MP_EXIT_DONE;
}
