/*
 * Time inside an idle call is idle, whatever is measured in it. The sites in one tell readers so.
 */
#pragma once

#include "runtime/context.h"

/* For a thread's first call from a site. */
void mp_mark_site_if_in_idle_call(const struct mp_thread *thread, struct mp_site *site);
