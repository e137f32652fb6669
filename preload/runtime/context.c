#include "runtime/context.h"

#include "base/sys.h"
#include "visit/mailbox.h"

#include <linux/futex.h>

struct mp_image mp_image;
__thread struct mp_self mp_self = {.stamp = MP_UNREGISTERED, .gate = MP_GATE_CLOSED};
struct mp_state mp_blank_state;
struct mp_state *mp_state = &mp_blank_state;

void mp_step_aside(struct mp_aside *aside)
{
    aside->was_busy = mp_self.busy;
    if (aside->was_busy)
        return;
    mp_self.signals = mp_sys_block_signals();
    aside->mark = MP_ASIDE_MARK ^ (uintptr_t)&aside->mark;
    aside->stamp = mp_self.stamp;
    mp_self.stamp = MP_UNREGISTERED;
    mp_self.gate = MP_GATE_CLOSED;
    mp_self.busy = true;
    mp_arch_save_vectors(&aside->vectors);
}

void mp_step_back(struct mp_aside *aside)
{
    if (aside->was_busy)
        return;
    mp_arch_restore_vectors(&aside->vectors);
    aside->mark = 0;
    mp_self.busy = false;
    mp_self.stamp = aside->stamp;
    mp_sys_restore_signals(mp_self.signals);
}

enum { FREE, TAKEN, WANTED };

void mp_lock_word(uint32_t *word)
{
    uint32_t expected = FREE;
    if (mp_compare_exchange(word, &expected, TAKEN))
        return;
    while (mp_exchange(word, WANTED) != FREE)
        mp_sys(SYS_futex, word, FUTEX_WAIT_PRIVATE, WANTED, NULL);
}

void mp_unlock_word(uint32_t *word)
{
    if (mp_exchange(word, FREE) == WANTED)
        mp_sys(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}
