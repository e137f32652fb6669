/* The loader allocates this for each thread, and LeakSanitizer excuses it by who called malloc. */
static __thread volatile char scratch[10000];

void touch(void)
{
    scratch[0]++;
}
