/* Borrowing a thread is written for x86-64. */
#include "attach/visit.h"

#include "common/memory.h"

bool mp_despite_seccomp;

static char *refuse(void)
{
    return mp_strdup(
        "a running process can be changed on x86-64 only; start it with 'monitorprof record'");
}

char *mp_find_refusal(int pid)
{
    (void)pid;
    return refuse();
}

char *mp_begin_recording(int pid, const struct mp_visit_terms *terms)
{
    (void)pid, (void)terms;
    return refuse();
}

char *mp_bind_more(int pid, uint64_t image, const char *patterns)
{
    (void)pid, (void)image, (void)patterns;
    return refuse();
}

char *mp_leave_process(int pid, uint64_t image)
{
    (void)pid, (void)image;
    return refuse();
}
