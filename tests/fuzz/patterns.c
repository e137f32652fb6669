/* The first line is MONITORPROF_FUNCTIONS, and the rest a name to match it against. */
#include "patterns/patterns.h"
#include "fuzz.h"
#include "profile/catalog.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *newline = memchr(data, '\n', size);
    size_t length = newline ? (size_t)(newline - data) : size;
    char *setting = text_of(data, length);
    char *name = text_of(data + length + !!newline, size - length - !!newline);
    const char *end = setting + strlen(setting);

    bool faulty = false;
    struct mp_pattern pattern;
    for (const char *at = setting, *last = at; mp_patterns_next(&at, &pattern); last = at) {
        REQUIRE(at > last && at <= end);
        REQUIRE(pattern.text.at >= setting && pattern.text.at + pattern.text.length <= end);
        /* A file is judged when it is read. */
        faulty |= pattern.fault && (!pattern.file.length || pattern.excludes);
        mp_pattern_matches_object(&pattern, name);
        bool matches =
            mp_pattern_matches_name(&pattern, &(struct mp_function_names){name, name, name, name});
        REQUIRE(!pattern.fault || !matches);
        REQUIRE(pattern.fault || pattern.purpose.argument <= MP_MOST_ARGUMENTS);
        REQUIRE(pattern.fault || pattern.purpose.factor <= MP_MOST_ARGUMENTS);
    }
    char message[256];
    REQUIRE(mp_patterns_validate(setting, message, sizeof message) == !faulty);
    mp_patterns_select_catalog(setting, size % MP_CATALOG_SIZE, name);
    free(name);
    free(setting);
    return 0;
}
