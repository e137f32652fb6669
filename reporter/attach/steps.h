/* The visitor's end of visit/mailbox.h. These return false with the target's `failure` set. */
#pragma once

#include "remote/target.h"
#include "visit/mailbox.h"

struct mp_visit {
    struct mp_target target;
    uint64_t address;          /* of the mailbox... */
    struct mp_mailbox mailbox; /* ...and a copy, with the latest letter */
};

/* Returns its address, or 0. */
uint64_t mp_find_mailbox(struct mp_target *target, struct mp_mailbox *copy);

/* Sends the letter, and `text` unless that is NULL. Then the copy has the answer. */
bool mp_take_step(struct mp_visit *visit, enum mp_step step, const char *text, size_t size);

typedef MP_VECTOR(struct mp_edit) mp_edits;

/*
 * Sets the target's `own_code`, and unless `edits` is NULL fetches those, for the caller to free.
 * Returns false, without a failure, while the journal is being changed.
 */
bool mp_read_journal(struct mp_visit *visit, mp_edits *edits);
