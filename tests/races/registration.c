/* A thread's first call against a detach, which takes the thread lock just before or just after. */
#include "probe/features.h"
#include "probe/finished.h"
#include "probe/sampling.h"
#include "probe/shared_row.h"
#include "probe/threads.h"
#include "runtime/clock.h"
#include "runtime/registry.h"
#include "runtime/storage.h"

#include <criterion/criterion.h>

enum { STAMP = MP_UNREGISTERED + 1 };

/* Stand-ins for what threads.c calls: the real ones would bring measure.so's start-up with them. */
const struct mp_feature *const *mp_features;
bool mp_clock_is_monotonic;

uint64_t mp_monotonic_ns(void)
{
    return 0;
}

void mp_sampling_begin(struct mp_thread *thread, uint64_t seed)
{
    (void)thread, (void)seed;
}

void mp_note(const char *kind, const char *format, ...)
{
    (void)kind, (void)format;
}

void mp_forget_finished_threads(void)
{
}

struct mp_thread *mp_rank_finished_thread(struct mp_thread *thread)
{
    return thread;
}

bool mp_shared_row_absorb(struct mp_thread *thread)
{
    (void)thread;
    return false;
}

void mp_shared_row_release(void)
{
}

static bool detach_is_waiting;

void __real_mp_unlock_word(uint32_t *word);
void __wrap_mp_unlock_word(uint32_t *word);

void __wrap_mp_unlock_word(uint32_t *word)
{
    __real_mp_unlock_word(word);
    if (detach_is_waiting && word == &mp_image.thread_lock)
        mp_image.stamp = 0;
}

static void start(void)
{
    cr_assert_eq(mp_storage_create(NULL, &mp_state), 0);
    mp_image.stamp = STAMP;
}

TestSuite(registration, .init = start);

Test(registration, lasts_as_long_as_the_image)
{
    cr_assert(mp_register_thread() && mp_thread_is_registered());
    mp_image.stamp = 0;
    cr_expect_not(mp_thread_is_registered());
}

Test(registration, is_refused_after_a_detach)
{
    mp_image.stamp = 0;
    cr_expect_null(mp_register_thread());
    cr_expect_not(mp_thread_is_registered());
}

/* Else the thread, and any child that it forks, would go on using a state that is unmapped. */
Test(registration, ends_with_a_detach_that_was_waiting_for_the_lock)
{
    detach_is_waiting = true;
    cr_assert(mp_register_thread() && !mp_image.stamp);
    cr_expect_not(mp_thread_is_registered());
    cr_expect_eq(mp_self.stamp, STAMP);
}
