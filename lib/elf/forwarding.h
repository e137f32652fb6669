#pragma once

#include "elf/body.h"

/* Whether it hands its calls on to the same function under another name, as __read_chk does. */
bool mp_forwards_to_namesake(const struct mp_body *body);
