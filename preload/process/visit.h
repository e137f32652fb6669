/* Serves the steps of visit/mailbox.h, on a thread that a visitor has borrowed. */
#pragma once

/* In a forked child, which lacks the thread that may have been taking a step. */
void mp_visit_forked(void);
