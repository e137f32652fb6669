/* Opens each plugin where glibc has quietly unloaded one of iconv's modules. With PLUGIN, is one.
 */
#include "keep.h"

#include <dlfcn.h>
#include <iconv.h>
#include <stdlib.h>

#ifdef PLUGIN
void plug(void)
{
    free(kept(malloc(777)));
    kept(NULL);
}
#else
int main(int count, char **plugins)
{
    static const char *const names[] = {"UTF-16",     "ISO-8859-2", "ISO-8859-3",
                                        "ISO-8859-4", "ISO-8859-5", "ISO-8859-7"};
    iconv_t converters[sizeof names / sizeof *names];
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        converters[i] = iconv_open(names[i], "UTF-8");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        iconv_close(converters[i]);
    for (int i = 1; i < count; i++)
        ((void (*)(void))dlsym(dlopen(plugins[i], RTLD_NOW), "plug"))();
}
#endif
