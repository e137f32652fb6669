#pragma once

/*
 * Stopping a thread cuts short a blocking write that has moved some bytes. The visitor then has it
 * call this with the signal frame that it will return through, to move the rest.
 */
void mp_finish_transfer(void *context);
