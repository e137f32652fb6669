/*
 * Does what its arguments say, in turn: "open PATH", "memfd PATH" (opens a copy in memory),
 * "call N", "close", "cd FOLDER", "mv FROM TO".
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

static void *open_copy(const char *path)
{
    char name[32];
    int memory = memfd_create("bundled", 0), file = open(path, O_RDONLY);
    snprintf(name, sizeof name, "/proc/self/fd/%d", memory);
    void *plugin = sendfile(memory, file, NULL, 1 << 24) > 0 ? dlopen(name, RTLD_NOW) : NULL;
    close(file);
    close(memory);
    return plugin;
}

int main(int count, char **words)
{
    void *plugin = NULL;
    int failed = 0;
    for (char **word = words + 1; word < words + count && !failed; word++) {
        if (!strcmp(*word, "open")) {
            failed = !(plugin = dlopen(*++word, RTLD_NOW));
        } else if (!strcmp(*word, "memfd")) {
            failed = !(plugin = open_copy(*++word));
        } else if (!strcmp(*word, "call")) {
            ((void (*)(int))dlsym(plugin, "entry"))((int)strtol(*++word, NULL, 10));
        } else if (!strcmp(*word, "close")) {
            failed = !plugin || dlclose(plugin);
        } else if (!strcmp(*word, "cd")) {
            failed = chdir(*++word);
        } else {
            failed = rename(word[1], word[2]);
            word += 2;
        }
    }
    return failed;
}
