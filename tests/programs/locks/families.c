/* A program's own locks, which say what family they are of and have a mode: for a set in a file. */
#include "duel.h"

#include <stdbool.h>

enum { ROWS = 5000 };

struct latch {
    short family;
    pthread_rwlock_t inside;
};

static struct latch catalog = {7, PTHREAD_RWLOCK_INITIALIZER}, rows[ROWS];

const char *family_name(int family)
{
    return family == 7 ? "<catalog>" : family == 1 ? "row" : NULL;
}

PLANTED void take(struct latch *latch, bool shared)
{
    (shared ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&latch->inside);
    NO_TAIL_CALL();
}

PLANTED bool attempt(struct latch *latch)
{
    return !pthread_rwlock_trywrlock(&latch->inside);
}

PLANTED void give(struct latch *latch)
{
    pthread_rwlock_unlock(&latch->inside);
    NO_TAIL_CALL();
}

DUEL(catalog, take(&catalog, true), CHECK(!attempt(&catalog));
     take(&catalog, false), give(&catalog))

int main(void)
{
    static struct arena arena;
    pthread_t victim = start(victim_catalog, &arena);
    guilty_catalog(&arena);
    pthread_join(victim, NULL);
    /* All at once: they are of one family, and yet none waits for another. */
    for (int i = 0; i < ROWS; i++) {
        rows[i].family = i ? 1 : 2;
        take(&rows[i], false);
    }
    for (int i = ROWS; i-- > 0;)
        give(&rows[i]);
    return 0;
}
