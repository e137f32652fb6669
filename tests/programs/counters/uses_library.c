/* Marks regions, and prints what it learns from libmonitorprof. Compiles as C and as C++. */
#include <monitorprof/monitorprof.h>

#include <stdio.h>
#include <unistd.h>

__attribute__((noinline)) static int serve_request(int outer, int inner)
{
    int failed = mp_region_begin(outer);
    for (int i = 0; i < 3; i++) {
        failed |= mp_region_begin(inner);
        usleep(1000);
        failed |= mp_region_end(inner);
    }
    return mp_region_end(outer) | failed;
}

int main(void)
{
    struct mp_error err;
    struct mp_group *group;
    int outer = mp_region("request", &err), inner = mp_region("parse row", &err);
    if (outer < 0 || inner < 0 || chdir("/") || mp_group_load("OS", &group, &err))
        return fprintf(stderr, "%s\n", err.message), 1;
    for (int i = 0; i < 5; i++)
        if (serve_request(outer, inner))
            return 2;
    if (mp_region("request", &err) != outer || mp_region_begin(-1) >= 0 || mp_region_end(9999) >= 0)
        return 3;
    printf("%s %d %s\n", mp_version(), mp_regions_recorded(), mp_group_event_name(group, 0));
    mp_group_free(group);
    return 0;
}
