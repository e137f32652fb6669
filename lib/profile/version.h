#pragma once

/* Of docs/dump-format.md: the one that is written, and the newest that is read. */
#define MP_DUMP_VERSION 1

/* In bytes. None that is larger is written or read. */
enum { MP_LARGEST_SECTION = 512 << 20 };
