#pragma once

/* Notes which file stderr is, so that a later line cannot land in one of the program's own. */
void mp_warnings_start(void);

/* One line on stderr. */
__attribute__((format(printf, 1, 2))) void mp_warn(const char *format, ...);
