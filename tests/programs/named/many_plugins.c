/* Opens each argument and calls its work(). After +, in a namespace of its own; - closes one. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int sum = 0;
    for (int i = 1; i < argc; i++) {
        if (argv[i][0] == '-') {
            void *open = dlopen(argv[i] + 1, RTLD_NOW | RTLD_NOLOAD);
            dlclose(open);
            dlclose(open);
            continue;
        }
        void *plugin = argv[i][0] == '+' ? dlmopen(LM_ID_NEWLM, argv[i] + 1, RTLD_NOW)
                                         : dlopen(argv[i], RTLD_NOW);
        int (*work)(void) = plugin ? (int (*)(void))dlsym(plugin, "work") : NULL;
        if (!work)
            return 1;
        sum += work();
    }
    printf("%d\n", sum);
    return 0;
}
