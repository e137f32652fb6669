/* fetch_plan FOLDER PLANNER ARGUMENT...: prints the cache's reply to that command, if it has one.
 */
#include "plans/cache.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    struct mp_cached_plan plan = mp_fetch_plan(argv[1], (const char *const *)argv + 2);
    return !plan.bytes || fwrite(plan.bytes, plan.reply_size, 1, stdout) != 1;
}
