/* Calls stat() as glibc before 2.33 had it: a function in the program that calls __xstat(). */
#include <stdio.h>

#ifdef __x86_64__
#define STAT_VERSION 1
__asm__(".symver __xstat,__xstat@GLIBC_2.2.5");
#else
#define STAT_VERSION 0
__asm__(".symver __xstat,__xstat@GLIBC_2.17");
#endif

int __xstat(int version, const char *path, void *status);

__attribute__((noipa, visibility("hidden"))) int stat(const char *path, void *status)
{
    return __xstat(STAT_VERSION, path, status);
}

int main(void)
{
    long status[32], failures = 0;
    for (int i = 0; i < 100; i++)
        failures -= stat("/", status);
    printf("%ld\n", failures);
}
