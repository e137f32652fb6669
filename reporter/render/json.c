#include "render/json.h"

#include "common/memory.h"
#include "common/text.h"
#include "common/units.h"

#include <inttypes.h>
#include <math.h>

static void attach(json_object *parent, const char *key, json_object *value)
{
    if (!parent)
        return;
    char *name = key ? mp_utf8_repair(key) : NULL;
    if (name ? json_object_object_add(parent, name, value) : json_object_array_add(parent, value))
        mp_out_of_memory();
    free(name);
}

static json_object *add(json_object *parent, const char *key, json_object *value)
{
    if (!value)
        mp_out_of_memory();
    attach(parent, key, value);
    return value;
}

json_object *mp_json_object(json_object *parent, const char *key)
{
    return add(parent, key, json_object_new_object());
}

json_object *mp_json_array(json_object *parent, const char *key)
{
    return add(parent, key, json_object_new_array());
}

void mp_json_string(json_object *parent, const char *key, const char *text)
{
    if (!text) {
        attach(parent, key, NULL);
        return;
    }
    char *repaired = mp_utf8_repair(text);
    add(parent, key, json_object_new_string(repaired));
    free(repaired);
}

void mp_json_count(json_object *parent, const char *key, uint64_t count)
{
    add(parent, key, json_object_new_uint64(count));
}

void mp_json_number(json_object *parent, const char *key, double number)
{
    if (isfinite(number))
        add(parent, key, json_object_new_double_s(number, mp_show_number(number).text));
    else
        attach(parent, key, NULL);
}

void mp_json_bool(json_object *parent, const char *key, bool value)
{
    add(parent, key, json_object_new_boolean(value));
}

static const char *text_of(json_object *value)
{
    const char *text = json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
    if (!text)
        mp_out_of_memory();
    return text;
}

void mp_json_pack_last(json_object *array)
{
    size_t index = json_object_array_length(array) - 1;
    json_object *packed = add(NULL, NULL, json_object_new_boolean(false));
    json_object_set_serializer(packed, json_object_userdata_to_json_string,
                               mp_strdup(text_of(json_object_array_get_idx(array, index))),
                               json_object_free_userdata);
    if (json_object_array_put_idx(array, index, packed))
        mp_out_of_memory();
}

/* json-c escapes only the controls below a blank. Returns what follows the string. */
static const char *print_string(FILE *out, const char *text, enum mp_json_layout layout)
{
    fputc_unlocked(*text++, out);
    while (*text != '"') {
        uint32_t code = (unsigned char)*text;
        /* Inside a script element, only a "<" can start something that is not text. */
        size_t length =
            code >= 0x7f ? mp_control_at(text, &code) : code == '<' && layout == MP_JSON_IN_SCRIPT;
        if (length) {
            fprintf(out, "\\u%04" PRIx32, code);
            text += length;
            continue;
        }
        if (*text == '\\')
            fputc_unlocked(*text++, out);
        fputc_unlocked(*text++, out);
    }
    fputc_unlocked(*text++, out);
    return text;
}

static void start_line(FILE *out, int depth)
{
    fputc_unlocked('\n', out);
    for (int i = 0; i < 2 * depth; i++)
        fputc_unlocked(' ', out);
}

/* Packed values are text without blanks, so json-c cannot indent a document. */
void mp_json_write(json_object *value, enum mp_json_layout layout, FILE *out)
{
    bool indents = layout == MP_JSON_INDENTED;
    int depth = 0;
    for (const char *at = text_of(value); *at;) {
        if (*at == '"') {
            at = print_string(out, at, layout);
            continue;
        }
        char sign = *at++;
        bool opens = sign == '{' || sign == '[';
        if (indents && (sign == '}' || sign == ']'))
            start_line(out, --depth);
        fputc_unlocked(sign, out);
        depth += opens;
        if (indents && (sign == ',' || (opens && *at != '}' && *at != ']')))
            start_line(out, depth);
        if (indents && sign == ':')
            fputc_unlocked(' ', out);
    }
    json_object_put(value);
}

void mp_json_print(json_object *document, FILE *out)
{
    mp_json_write(document, MP_JSON_INDENTED, out);
    fputc('\n', out);
}

char *mp_json_quoted(const char *text)
{
    char *repaired = mp_utf8_repair(text), *quoted;
    size_t size;
    FILE *out = open_memstream(&quoted, &size);
    if (!out)
        mp_out_of_memory();
    mp_json_write(add(NULL, NULL, json_object_new_string(repaired)), MP_JSON_COMPACT, out);
    if (fclose(out))
        mp_out_of_memory();
    free(repaired);
    return quoted;
}
