/* An environment, a variable to a line: whatever it holds, the settings are within their ranges. */
#include "fuzz.h"

/* Included, to rewind its store: it is written to be used once in a process. */
#include "runtime/settings.c" /* NOLINT(bugprone-suspicious-include) */

/* The rest of storage.c needs a state. */
void *mp_map_once(void **place, size_t size)
{
    if (!*place)
        *place = calloc(1, size);
    return *place;
}

static void complain(const char *message)
{
    REQUIRE(strstr(message, "MONITORPROF_"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size), *rest = text, *environment[32] = {0};
    for (size_t i = 0; rest && i < MP_COUNT(environment) - 1; i++)
        environment[i] = strsep(&rest, "\n");
    memset(copies, 0, copied);
    copied = 0;
    mp_read_settings(environment, complain);
    free(text);

    REQUIRE(*mp_settings.output && *mp_settings.functions && mp_settings.events);
    REQUIRE(mp_settings.sample >= 1 &&
            (mp_settings.sample <= MP_MAX_SAMPLE || mp_settings.sample == MP_SAMPLE_AUTO));
    REQUIRE(mp_settings.depth >= 1 && mp_settings.depth <= MP_MAX_DEPTH);
    REQUIRE(mp_settings.rank >= -1);

    const char *before = mp_settings.functions;
    if (mp_add_patterns("added"))
        REQUIRE(!strncmp(mp_settings.functions, before, strlen(before)) &&
                strstr(mp_settings.functions, "added"));
    return 0;
}
