#include "elf/fixups.h"

#include <stdlib.h>

void mp_add_fixup(struct mp_fixups *fixups, size_t base, struct mp_plan_fixup fixup)
{
    if (fixups->count == fixups->room) {
        size_t room = 2 * fixups->room + 64;
        void *grown = reallocarray(fixups->items, room, sizeof *fixups->items);
        fixups->is_incomplete |= !grown;
        if (!grown)
            return;
        fixups->items = grown;
        fixups->room = room;
    }
    fixup.offset += base;
    fixups->items[fixups->count++] = fixup;
}
