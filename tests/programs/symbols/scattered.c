/* Compiled twice, for two units. Each has an inlined function whose code lies in several pieces. */
#include <stdlib.h>

extern void *volatile sink;
extern volatile int rare;

static inline __attribute__((always_inline)) void grab(int bytes)
{
    if (__builtin_expect(rare, 1))
        sink = NULL;
    else
        sink = malloc(bytes); /* in grab */
}

#ifdef SECOND
void second(int bytes)
{
    grab(bytes); /* in second */
    free(sink);
    rare = 0;
}
#else
void *volatile sink;
volatile int rare;
void second(int bytes);

int main(void)
{
    for (int i = 0; i < 100; i++) {
        grab(i + 1); /* in main */
        free(sink);
        second(i + 1);
        second(i + 2);
    }
    return 0;
}
#endif
