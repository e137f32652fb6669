/* Pieces that the JSON views share. */
#pragma once

#include "model/distribution.h"
#include "render/json.h"
#include "symbols/symbolizer.h"

/* Adds "caller", the calling function's name, and "site", the whole key. */
void mp_json_site(json_object *object, const struct mp_stack *stack);

/* Adds an object with the count, the mean and percentiles; they are null if it is empty. */
void mp_json_distribution(json_object *parent, const char *key, const struct mp_distribution *time);
/* The same where only stalls were timed, which say nothing of the mean and the percentiles. */
void mp_json_stalls(json_object *parent, const char *key, const struct mp_distribution *time);

/* As a string, "0x7f00c0de": JSON numbers lose the low bits. 0 gives null. */
void mp_json_address(json_object *parent, const char *key, uint64_t address);
