#include "features/slow/guarded_load.h"

bool mp_try_guarded_load(const volatile void *word, const uint64_t *guard, uint64_t expected,
                         uint64_t *current, uint64_t *value)
{
    uint64_t loaded, done = 0;
    /* The struct rseq_cs; the sequence; and glibc's signature, just before the way out. */
    __asm__ volatile(".pushsection .data.rel.ro, \"aw\"; .balign 32\n"
                     "0: .quad 0, 1f, 2f - 1f, 3f; .popsection\n"
                     "leaq 0b(%%rip), %[loaded]; movq %[loaded], %[current]\n"
                     "1: cmpq %[expected], (%[guard]); jne 3f; movq (%[word]), %[loaded]\n"
                     "2: incq %[done]; jmp 3f\n"
                     ".byte 0x0f, 0xb9, 0x3d; .long 0x53053053\n"
                     "3:"
                     : [loaded] "=&r"(loaded), [done] "+r"(done), [current] "=m"(*current)
                     : [word] "r"(word), [guard] "r"(guard), [expected] "r"(expected)
                     : "memory", "cc");
    *value = loaded;
    return done;
}
