/* Building json-c documents. A NULL key appends to an array. */
#pragma once

#include <json.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* These add an empty container and return it; with a NULL parent, they start a document. */
json_object *mp_json_object(json_object *parent, const char *key);
json_object *mp_json_array(json_object *parent, const char *key);

/* Repaired to UTF-8; NULL gives null. */
void mp_json_string(json_object *parent, const char *key, const char *text);
void mp_json_count(json_object *parent, const char *key, uint64_t count);
/* Rounded as by mp_show_number(). NAN gives null. */
void mp_json_number(json_object *parent, const char *key, double number);
void mp_json_bool(json_object *parent, const char *key, bool value);

/*
 * Replaces an array's last item by its text, which takes a tenth of the memory or less. For long
 * lists: the item can no longer be read or changed.
 */
void mp_json_pack_last(json_object *array);

enum mp_json_layout { MP_JSON_INDENTED, MP_JSON_COMPACT, MP_JSON_IN_SCRIPT };

/* Prints a value, with nothing in it that could steer a terminal, and frees it. */
void mp_json_write(json_object *value, enum mp_json_layout layout, FILE *out);
/* The same for a whole document: indented, and with a final newline. */
void mp_json_print(json_object *document, FILE *out);
/* The text as a JSON string, for the caller to free. */
char *mp_json_quoted(const char *text);
