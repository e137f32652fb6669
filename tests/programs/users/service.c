/* service MODE [TEXT]: calls valloc 100 times and is then killed, or waits for its input to end. */
#include "../../../lib/profile/state.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NOBODY = 65534 };

static struct mp_state *own_state(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[4096];
    while (maps && fgets(line, sizeof line, maps))
        if (strstr(line, ".state"))
            return (struct mp_state *)strtoul(line, NULL, 16);
    abort();
}

static mp_ref store(struct mp_state *state, const void *bytes, size_t size)
{
    mp_ref ref = state->used;
    if (ref + size > state->reserved)
        abort();
    memcpy((char *)state + ref, bytes, size);
    state->used += (size + MP_LINE - 1) / MP_LINE * MP_LINE;
    return ref;
}

/* As a service that has been broken into might, after it has given up root. */
static void overwrite_state(const char *mode, char **words)
{
    struct mp_state *state = own_state();
    if (setgid(NOBODY) || setuid(NOBODY))
        abort();
    mp_ref text = store(state, words[0], strlen(words[0]) + 1);
    if (!strcmp(mode, "redirects")) {
        state->dump_path = text;
        state->run = strtoul(words[1], NULL, 16);
        state->announced_at = 0;
        return;
    }
    struct mp_remark note = {.subject = text, .text = text};
    state->notes = store(state, &note, sizeof note);
    if (!strcmp(mode, "loops")) {
        static char long_text[1024];
        note.text = store(state, memset(long_text, '\1', sizeof long_text - 1), sizeof long_text);
        note.next = state->notes;
        memcpy((char *)state + state->notes, &note, sizeof note);
        state->reserved = MP_STATE_LIMIT;
    }
}

int main(int count, char **words)
{
    for (int i = 0; i < 100; i++)
        free(valloc(1));
    if (!strcmp(words[1], "waits")) {
        puts("ready");
        fflush(stdout);
        return getchar() != EOF;
    }
    if (count > 2)
        overwrite_state(words[1], words + 2);
    raise(SIGKILL);
}
