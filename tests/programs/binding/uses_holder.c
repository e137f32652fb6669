/* uses_holder NAME [PLUGIN]: tries holder.c's pointers to NAME, and prints the number of calls. */
#include <dlfcn.h>
#include <stdio.h>

typedef void function(void);
extern function *table[3], *const constant_table[2];
void try_pointer(const char *way, function *pointer, function *expected);

int main(int argc, char **argv)
{
    void *holder = dlopen(argc > 2 ? argv[2] : NULL, RTLD_NOW);
    function *expected = (function *)dlsym(holder, argv[1]);
#ifdef LINKED
    try_pointer("copied", table[1], expected);
    try_pointer("copied constant", constant_table[1], expected);
    table[2]();
#endif
    printf("%d\n", ((int (*)(function *))dlsym(holder, "try_pointers"))(expected));
    return 0;
}
