#include "elf/liveness.h"

#include "elf/frames.h"

enum { MOST_PATHS = 64, MOST_CASES = 256 };

struct walk {
    struct path {
        uint64_t address, unwritten;
        const struct mp_table *table; /* the last that the code has referred to */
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

static void add_cases(struct walk *walk, const struct mp_elf_object *object, struct path path)
{
    for (size_t i = 0; i < MOST_CASES && (path.address = mp_table_entry(object, path.table, i));
         i++)
        add_path(walk, path);
}

uint64_t mp_live_at(const struct mp_elf_object *object, const struct mp_tables *tables,
                    uint64_t address, uint64_t state, unsigned steps)
{
    struct walk walk;
    walk.count = 0;
    add_path(&walk, (struct path){address, state, NULL});
    uint64_t live = 0;
    for (size_t i = 0; i < walk.count; i++) {
        struct mp_instruction next;
        for (struct path path = walk.paths[i];
             path.unwritten && steps && mp_elf_decode(object, path.address, &next);
             path.address += next.length) {
            steps--;
            struct mp_effects effects = mp_arch_effects(&next);
            live |= effects.reads & path.unwritten;
            const struct mp_table *table = tables ? mp_table_used_by(tables, &next) : NULL;
            path.table = table ? table : path.table;
            /* A call leaves the frame as it was, unless it is the last: that does not return. */
            if (next.flow == MP_FLOW_CALL) {
                path.unwritten &= mp_arch_state.frame;
                path.table = NULL;
                if (path.unwritten &&
                    mp_elf_code_around(object, next.address).end > next.address + next.length)
                    continue;
                break;
            }
            path.unwritten &= ~effects.writes;
            if (next.target)
                add_path(&walk, (struct path){next.target, path.unwritten, path.table});
            else if (next.flow == MP_FLOW_JUMP && path.table && path.unwritten)
                add_cases(&walk, object, path);
            if (next.flow != MP_FLOW_ON && next.flow != MP_FLOW_BRANCH)
                break;
        }
    }
    return live;
}
