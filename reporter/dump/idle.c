#include "dump/idle.h"

#include <fnmatch.h>

/* With the names that libc's debug symbols and fortified builds give them. */
#define WAITS_FOR_WORK                                                                     \
    "?(__GI_)*(_)?(libc_)@(poll|ppoll|select|pselect|epoll_wait|epoll_pwait|epoll_pwait2|" \
    "accept|accept4|sigwait|sigwaitinfo|sigtimedwait|sigsuspend)?(_chk)"

bool mp_waits_for_work(const char *name, const char *object)
{
    return !fnmatch("lib@(c|pthread)[.-]*", object, FNM_EXTMATCH) &&
           !fnmatch(WAITS_FOR_WORK, name, FNM_EXTMATCH);
}
