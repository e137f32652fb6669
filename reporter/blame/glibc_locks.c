#include "blame/glibc_locks.h"

#include "common/units.h"

static const struct glibc_lock {
    const char *name, *words;
    enum mp_glibc_part part;
} locks[] = {
    {"arena", "the lock of a malloc arena", MP_IN_ALLOCATOR},
    {"arena_or_address_space", "the lock of a malloc arena or of the address space",
     MP_IN_ALLOCATOR},
    {"stream", "a stream that another thread had locked", MP_IN_STDIO},
};
enum { ARENA, ARENA_OR_ADDRESS_SPACE, STREAM };

static const struct glibc_lock *lock_named(const char *name)
{
    for (size_t i = 0; i < MP_COUNT(locks); i++)
        if (!strcmp(locks[i].name, name))
            return &locks[i];
    return NULL;
}

const char *mp_glibc_lock_words(const char *name)
{
    const struct glibc_lock *lock = lock_named(name);
    return lock ? lock->words : NULL;
}

void mp_glibc_waits_add(struct mp_glibc_waits *waits, const struct mp_section *section)
{
    for (const struct mp_dump_glibc_wait *wait = section->glibc_waits; wait; wait = wait->next) {
        const struct glibc_lock *lock = lock_named(wait->lock);
        if (!lock)
            continue;
        double ns = mp_section_ns(section, (double)wait->off_cpu);
        waits->calls[lock->part] += wait->calls;
        waits->ns[lock->part] += ns;
        waits->arena_ns += lock == &locks[ARENA] ? ns : 0;
    }
}

char *mp_describe_glibc_waits(const struct mp_glibc_waits *waits, enum mp_glibc_part part)
{
    char *text = mp_sprintf("%s slow %s of %s slept for at least %s, probably waiting for ",
                            mp_show_count(waits->calls[part]).text,
                            waits->calls[part] == 1 ? "call" : "calls",
                            part == MP_IN_STDIO ? "fread or fwrite" : "glibc's allocator",
                            mp_show_ns(waits->ns[part]).text);
    if (part == MP_IN_STDIO) {
        mp_append(&text,
                  "%s. Give each thread a stream of its own, or leave the I/O to one thread.",
                  locks[STREAM].words);
        return text;
    }
    bool only_arenas = waits->arena_ns >= waits->ns[part];
    mp_append(&text, "%s", locks[only_arenas ? ARENA : ARENA_OR_ADDRESS_SPACE].words);
    if (!only_arenas && waits->arena_ns > 0)
        mp_append(&text, " (%s of it for an arena's)", mp_show_ns(waits->arena_ns).text);
    mp_append(&text,
              ". Raise MALLOC_ARENA_MAX to the number of threads, free blocks in the thread that "
              "allocated them, %sor try another allocator with 'monitorprof compare'.",
              only_arenas ? "" : "raise MALLOC_MMAP_THRESHOLD_ and MALLOC_TRIM_THRESHOLD_, ");
    return text;
}

void mp_glibc_caveats(mp_strings *caveats, const struct mp_glibc_waits *waits)
{
    for (enum mp_glibc_part part = 0; part < MP_GLIBC_PARTS; part++) {
        if (!waits->calls[part])
            continue;
        char *text = mp_describe_glibc_waits(waits, part);
        *MP_PUSH(*caveats) =
            mp_sprintf("Not in the totals, and without glibc's shorter waits: %s", text);
        free(text);
    }
}
