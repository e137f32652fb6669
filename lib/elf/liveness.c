#include "elf/liveness.h"

enum { MOST_PATHS = 64 };

struct walk {
    struct path {
        uint64_t address, unwritten;
    } paths[MOST_PATHS];
    size_t count;
};

static void add_path(struct walk *walk, struct path path)
{
    for (size_t i = 0; i < walk->count; i++)
        if (walk->paths[i].address == path.address)
            path.unwritten &= ~walk->paths[i].unwritten;
    if (path.unwritten && walk->count < MOST_PATHS)
        walk->paths[walk->count++] = path;
}

uint64_t mp_live_at(const struct mp_elf_object *object, uint64_t address, uint64_t state,
                    unsigned steps)
{
    struct walk walk;
    walk.count = 0;
    add_path(&walk, (struct path){address, state});
    uint64_t live = 0;
    for (size_t i = 0; i < walk.count; i++) {
        struct mp_instruction next;
        for (struct path path = walk.paths[i];
             path.unwritten && steps && mp_elf_decode(object, path.address, &next);
             path.address += next.length) {
            steps--;
            struct mp_effects effects = mp_arch_effects(&next);
            live |= effects.reads & path.unwritten;
            path.unwritten &= ~effects.writes;
            if (next.target && next.flow != MP_FLOW_CALL)
                add_path(&walk, (struct path){next.target, path.unwritten});
            if (next.flow != MP_FLOW_ON && next.flow != MP_FLOW_BRANCH)
                break;
        }
    }
    return live;
}
