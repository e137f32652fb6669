#include "features/slow/guarded_load.h"

bool mp_try_guarded_load(const volatile void *word, const uint64_t *guard, uint64_t expected,
                         uint64_t *current, uint64_t *value)
{
    uint64_t loaded, done = 0;
    /* The struct rseq_cs; the sequence; and glibc's signature, just before the way out. */
    __asm__ volatile(".pushsection .data.rel.ro, \"aw\"; .balign 32\n"
                     "0: .quad 0, 1f, 2f - 1f, 3f; .popsection\n"
                     "adrp %[loaded], 0b; add %[loaded], %[loaded], :lo12:0b\n"
                     "str %[loaded], %[current]\n"
                     "1: ldr %[loaded], [%[guard]]; cmp %[loaded], %[expected]; b.ne 3f\n"
                     "ldr %[loaded], [%[word]]\n"
                     "2: mov %[done], 1; b 3f\n"
                     ".inst 0xd428bc00\n"
                     "3:"
                     : [loaded] "=&r"(loaded), [done] "+r"(done), [current] "=m"(*current)
                     : [word] "r"(word), [guard] "r"(guard), [expected] "r"(expected)
                     : "memory", "cc");
    *value = loaded;
    return done;
}
