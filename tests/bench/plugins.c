/* plugins open|churn COUNT: opens that many copies of this file, built with -DPLUGIN. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef PLUGIN

int plug(int x)
{
    return x * 3 + getpid();
}

#else

static void *use_plugin(int number)
{
    char path[32];
    snprintf(path, sizeof path, "./plugin%d.so", number);
    void *plugin = dlopen(path, RTLD_NOW);
    if (!plugin)
        exit(1);
    ((int (*)(int))dlsym(plugin, "plug"))(number);
    return plugin;
}

int main(int argc, char **argv)
{
    int count = (int)strtol(argv[argc - 1], NULL, 10);
    void **plugins = calloc(count, sizeof *plugins);
    for (int i = 0; i < count; i++) {
        plugins[i] = use_plugin(i);
        if (!strcmp(argv[1], "churn")) {
            int earlier = (int)(random() % (i + 1));
            dlclose(plugins[earlier]);
            plugins[earlier] = use_plugin(earlier);
        }
    }
    free(plugins);
    return 0;
}

#endif
