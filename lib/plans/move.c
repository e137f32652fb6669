#include "plans/move.h"

#include "base/text.h"

enum { LEB_BITS = 7, ADRP_LOW_BITS = 2, ADRP_LOW_SHIFT = 29, ADRP_HIGH_SHIFT = 5 };

static uint64_t mask_of(unsigned bits)
{
    return UINT64_MAX >> (64 - bits);
}

static int64_t sign_extended(uint64_t value, unsigned bits)
{
    return (int64_t)(value << -bits % 64) >> -bits % 64;
}

/* Some of a number's bits, the lowest first, and where they stand in the fixup's bytes. */
struct piece {
    unsigned shift, bits;
};

static struct piece piece_of(struct mp_plan_fixup fixup, unsigned index)
{
    if (fixup.form == MP_FIXUP_LEB128)
        return (struct piece){8 * index, LEB_BITS};
    if (fixup.form == MP_FIXUP_ADRP)
        return index ? (struct piece){ADRP_HIGH_SHIFT, fixup.bits - ADRP_LOW_BITS}
                     : (struct piece){ADRP_LOW_SHIFT, ADRP_LOW_BITS};
    return (struct piece){fixup.shift, fixup.bits};
}

static bool add_to(char *place, struct mp_plan_fixup fixup, int64_t change)
{
    uint64_t bytes = 0, number = 0;
    size_t size = 0;
    for (unsigned done = 0, i = 0; done < fixup.bits; done += piece_of(fixup, i++).bits) {
        struct piece piece = piece_of(fixup, i);
        for (; 8 * size < piece.shift + piece.bits; size++)
            bytes |= (uint64_t)(uint8_t)place[size] << 8 * size;
        number |= (bytes >> piece.shift & mask_of(piece.bits)) << done;
    }
    number = (uint64_t)sign_extended(number, fixup.bits) + (uint64_t)(change >> fixup.scale);
    for (unsigned done = 0, i = 0; done < fixup.bits; done += piece_of(fixup, i++).bits) {
        struct piece piece = piece_of(fixup, i);
        uint64_t mask = mask_of(piece.bits) << piece.shift;
        bytes = (bytes & ~mask) | (number >> done << piece.shift & mask);
    }
    mp_copy(place, &bytes, size);
    return (int64_t)number == sign_extended(number, fixup.bits) &&
           !(change & ((1 << fixup.scale) - 1));
}

bool mp_move_plan(char *reply, struct mp_plan_object *plan, uint64_t bias, uint64_t thunk_area)
{
    uint64_t object_shift = bias - plan->bias, area_shift = thunk_area - plan->thunk_area;
    const uint64_t changes[] = {[MP_ADDRESS_IN_AREA] = area_shift,
                                [MP_DISTANCE_TO_AREA] = area_shift - object_shift,
                                [MP_DISTANCE_TO_OBJECT] = object_shift - area_shift};
    const struct mp_plan_fixup *fixups =
        MP_PLAN_ITEMS(const struct mp_plan_fixup, reply, plan->fixups);
    for (const struct mp_plan_fixup *fixup = fixups; fixup < fixups + plan->fixups.count; fixup++)
        if (changes[fixup->meaning] &&
            !add_to(reply + fixup->offset, *fixup, (int64_t)changes[fixup->meaning]))
            return false;
    for (size_t i = 0; i < plan->edits.count; i++)
        MP_PLAN_ITEMS(struct mp_plan_edit, reply, plan->edits)[i].address += object_shift;
    for (size_t i = 0; i < plan->functions.count; i++) {
        struct mp_plan_function *function =
            MP_PLAN_ITEMS(struct mp_plan_function, reply, plan->functions) + i;
        function->address += object_shift;
        function->detour += function->detour ? area_shift : 0;
        function->thunk += function->thunk ? area_shift : 0;
    }
    plan->build_id_address += plan->build_id.count ? object_shift : 0;
    plan->bias = bias;
    plan->thunk_area = thunk_area;
    return true;
}
