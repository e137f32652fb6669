#pragma once

#include "attach/steps.h"

/*
 * After the code and the slots are restored: waits until each thread has been seen outside of the
 * probe and the thunks, where none can get far any more. Fills in the letter's `pinned`. A thread
 * that is blocked elsewhere is not stopped.
 */
bool mp_await_grace(struct mp_visit *visit);
