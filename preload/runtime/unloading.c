#include "runtime/unloading.h"

#include "base/sys.h"

enum { PAUSE_NS = 50 * 1000 };

bool mp_pin_objects(void)
{
    __atomic_fetch_add(&mp_image.pins, 1, __ATOMIC_SEQ_CST);
    if (!mp_is_unloading())
        return true;
    mp_unpin_objects();
    return false;
}

void mp_unpin_objects(void)
{
    __atomic_fetch_sub(&mp_image.pins, 1, __ATOMIC_RELEASE);
}

void mp_begin_unloading(void)
{
    __atomic_fetch_add(&mp_image.unloading, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&mp_image.pins, __ATOMIC_SEQ_CST))
        mp_sys(SYS_nanosleep, &(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
}

void mp_end_unloading(void)
{
    /* It is 0 in the child of a destructor that forked. */
    uint32_t count = mp_load(&mp_image.unloading);
    while (count && !mp_compare_exchange(&mp_image.unloading, &count, count - 1))
        continue;
}
