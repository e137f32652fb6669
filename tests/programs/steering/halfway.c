/* Does to its own state what `ctl set sample=1` does, and makes calls between the steps. */
#include "../blame/planted.h"
#include "profile/state.h"

static struct mp_state *find_state(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[4200] = "";
    while (!strstr(line, ".state"))
        CHECK(fgets(line, sizeof line, maps));
    fclose(maps);
    return (struct mp_state *)strtoull(line, NULL, 16);
}

PLANTED static void *allocate(void *count)
{
    for (long i = 0; i < (long)count; i++)
        free(calloc(1, 9));
    return NULL;
}

static void clear_matches(char *base)
{
    for (mp_ref each = ((struct mp_state *)base)->threads; each;) {
        const struct mp_thread *thread = (void *)(base + each);
        for (mp_ref at = thread->cells; at; at = ((struct mp_cell *)(base + at))->next)
            ((struct mp_cell *)(base + at))->match = 0;
        each = thread->next;
    }
}

int main(void)
{
    struct mp_state *state = find_state();
    allocate((void *)10000);
    state->changes++;
    allocate((void *)1000);
    state->sample = 1;
    clear_matches((char *)state);
    allocate((void *)1000);
    state->changes++;
    /* Its first call opens the inline path. */
    CHECK(!pthread_join(start(allocate, (void *)1), NULL));
    allocate((void *)100000);
}
