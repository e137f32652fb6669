/* For programs that run a command under a seccomp filter. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Returns only if it fails, with an exit status. */
static inline int run_under_filter(struct sock_filter *filter, size_t size, char **command)
{
    struct sock_fprog program = {(unsigned short)(size / sizeof *filter), filter};
    if (*command && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
        !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
        execvp(*command, command);
    return 1;
}
