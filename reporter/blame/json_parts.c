#include "blame/json_parts.h"

#include <inttypes.h>

void mp_json_site(json_object *object, const struct mp_stack *stack)
{
    mp_json_string(object, "caller", stack->frames[stack->caller].name);
    mp_json_string(object, "site", stack->key);
}

void mp_json_distribution(json_object *parent, const char *key, const struct mp_distribution *time)
{
    json_object *object = mp_json_object(parent, key);
    mp_json_count(object, "timed", time->count);
    mp_json_number(object, "mean_ns", mp_mean(time));
    mp_json_number(object, "p50_ns", mp_percentile(time, 50));
    mp_json_number(object, "p90_ns", mp_percentile(time, 90));
    mp_json_number(object, "p99_ns", mp_percentile(time, 99));
    mp_json_number(object, "p999_ns", mp_percentile(time, 99.9));
    mp_json_number(object, "max_ns", mp_percentile(time, 100));
}

void mp_json_stalls(json_object *parent, const char *key, const struct mp_distribution *time)
{
    mp_json_distribution(parent, key, &(struct mp_distribution){0});
    json_object *object = json_object_object_get(parent, key);
    mp_json_count(object, "timed", time->count);
    mp_json_number(object, "max_ns", mp_percentile(time, 100));
}

void mp_json_address(json_object *parent, const char *key, uint64_t address)
{
    char *text = address ? mp_sprintf("0x%" PRIx64, address) : NULL;
    mp_json_string(parent, key, text);
    free(text);
}
