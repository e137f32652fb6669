/* clockless_host PLUGIN: forbids itself the time stamp counter, and then opens it. */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/prctl.h>

int main(int argc, char **argv)
{
    prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    printf("%d\n", ((int (*)(void))dlsym(dlopen(argv[argc - 1], RTLD_NOW), "work"))());
    return 0;
}
