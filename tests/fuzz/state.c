/* A live state, which the program may have scribbled on: reading it ends, and stays inside it. */
#include "profile/state.h"
#include "dump/reader.h"
#include "fuzz.h"
#include "model/live_state.h"

/* mp_live_open() insists on that much. */
enum { HEADING = sizeof(struct mp_state), ALIGNMENT = MP_LINE };

static size_t word_in_use(const uint8_t *data, size_t size, unsigned *seed)
{
    size_t at = 0;
    for (int tries = 0; tries < 200; tries++) {
        at = rand_r(seed) % (size / sizeof(uint32_t) - 1) * sizeof(uint32_t);
        if (memcmp(data + at, &(uint32_t){0}, sizeof(uint32_t)) != 0)
            break;
    }
    return at;
}

/* A state is mostly zeros, and moving bytes would spoil every offset at once. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    if (size < HEADING)
        return LLVMFuzzerMutate(data, size, most);
    size_t within = rand_r(&seed) % 4 ? size : HEADING;
    uint8_t *word = data + word_in_use(data, within, &seed);
    if (rand_r(&seed) % 3)
        LLVMFuzzerMutate(word, sizeof(uint64_t), sizeof(uint64_t));
    else
        memmove(word, data + word_in_use(data, size, &seed), sizeof(uint32_t));
    return size;
}

static void ignore(void *context, struct mp_section *section)
{
    (void)context, (void)section;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < HEADING)
        return 0;
    void *state;
    REQUIRE(!posix_memalign(&state, ALIGNMENT, size));
    memcpy(state, data, size);
    char *text = mp_state_text(&(struct mp_found_state){.live = {.base = state, .size = size}});

    if (!text) {
        free(state);
        return 0;
    }
    struct mp_dump_reader reader = {.name = "input", .visit = ignore};
    int result = mp_dump_read_text(&reader, text);
    REQUIRE(!result == !reader.error);
    free(reader.error);
    free(text);
    free(state);
    return 0;
}
