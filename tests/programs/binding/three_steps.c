/* With SWAPPED it has the same size and names, and two functions in each other's place. */
#ifdef SWAPPED
#define FIRST twice
#define SECOND once
#else
#define FIRST once
#define SECOND twice
#endif

static volatile int sum;

static __attribute__((noinline)) void FIRST(void)
{
    sum += 1;
}

static __attribute__((noinline)) void SECOND(void)
{
    sum += 2;
}

int main(void)
{
    once();
    twice();
    twice();
    return 0;
}
