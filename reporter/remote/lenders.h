/* Finds a thread to borrow: the one that it disturbs least, at a safe point. */
#pragma once

#include "remote/loan.h"
#include "remote/safe_point.h"

/*
 * Tries the threads in turn until the deadline, while the others run on. Returns false with the
 * target's `failure` set.
 */
bool mp_borrow(struct mp_target *target, enum mp_need need, double deadline_ns,
               struct mp_loan *loan);
