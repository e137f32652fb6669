#pragma once

/* In a forked child, whose parent's other threads may have been waiting for shells. */
void mp_shells_forked(void);
