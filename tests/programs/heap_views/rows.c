/*
 * rows COUNT: holds COUNT blocks of 10,000 bytes, then leaks 100 of 4,000 and makes 1,000
 * temporaries. MOVED shifts every line, and EDITED only the last of load_rows.
 */
#include <stdlib.h>
#include <string.h>

#define OWN __attribute__((noipa))

static void *volatile kept;

#ifdef MOVED
#line 100
#endif

OWN static void load_rows(size_t count)
{
    void **rows = calloc(count, sizeof *rows);
#ifdef EDITED
#line 200
#endif
    for (size_t i = 0; i < count; i++)
        rows[i] = memset(malloc(10000), 1, 10000);
    for (size_t i = 0; i < count; i++)
        free(rows[i]);
    free(rows);
}

OWN static void remember(void)
{
    for (int i = 0; i < 100; i++)
        kept = malloc(4000);
}

OWN static void format_rows(void)
{
    for (int i = 0; i < 1000; i++)
        free(kept = malloc(48));
}

int main(int argc, char **argv)
{
    load_rows(strtoul(argv[argc - 1], NULL, 10));
    remember();
    format_rows();
    return 0;
}
