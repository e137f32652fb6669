#pragma once

/* Measures what the probe reads for an empty function, and what it adds to a call. */
void mp_calibrate(void);
