#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdint.h>

/* What a seccomp filter answers to a call. The kernel must have accepted the filter. */
uint32_t mp_run_filter(const struct sock_filter *code, const struct seccomp_data *call);
