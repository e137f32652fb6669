/* Where a result goes. A file appears whole or not at all, so it may also be one of the inputs. */
#pragma once

#include <stdio.h>

/*
 * Opens `path` for writing, or returns stdout for NULL or "-".
 * One output is open at a time. All exit with status 2 on failure.
 */
FILE *mp_output_open(const char *path);
/* For a file that others follow while it is written. */
FILE *mp_output_open_in_place(const char *path);
void mp_output_close(FILE *out);
