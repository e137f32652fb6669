/*
 * Disassembling a whole object takes too long. A scan of its bytes finds everything that looks like
 * a branch, and only the few that lead to a function's first bytes are then checked by decoding.
 */
#include "elf/inbound.h"

#include "base/compiler.h"
#include "elf/frames.h"
#include "elf/liveness.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Enough for a landing instruction and a jump. */
    WATCHED_BYTES = 9,
    /* How many of a function's callers are read for what they take from it, and how far. */
    CALLS_READ = 32,
    STEPS_AFTER_CALL = 6,
};

struct search {
    const struct mp_elf_object *object;
    struct mp_chosen *functions;
    size_t count;
    uint64_t start, size;
    uint8_t *watched; /* a bit for each byte from `start` */
    /* The last that was decoded. The scan only moves on, so nothing is decoded twice. */
    struct mp_instruction last;
};

/* A place at or before `at`, in the same function, where an instruction starts; 0 if none. */
static uint64_t known_start(const struct mp_elf_object *object, uint64_t at)
{
    const struct mp_elf_symbol *symbol = mp_elf_symbol_before(object, at);
    struct mp_elf_extent described = mp_elf_described_before(object, at);
    uint64_t start = MP_MAX(symbol ? symbol->address : 0, described.start);
    uint64_t end = MP_MAX(symbol ? symbol->address + symbol->size : 0, described.end);
    /* It may lie in the padding after a function. */
    return at < end + mp_arch_code.alignment ? start : 0;
}

/* The instruction that holds the byte at `at`, or NULL if that cannot be told. */
static const struct mp_instruction *instruction_over(struct search *search, uint64_t at)
{
    struct mp_instruction *last = &search->last;
    uint64_t start = mp_arch_code.scan_is_exact ? at : known_start(search->object, at);
    if (!start)
        return NULL;
    if (start > last->address || at < last->address)
        *last = (struct mp_instruction){.address = start};
    while (last->address + last->length <= at)
        if (!mp_elf_decode(search->object, last->address + last->length, last))
            return NULL;
    return last;
}

static bool leads_to(const struct mp_instruction *instruction, uint64_t target)
{
    return mp_arch_code.scan_is_exact || instruction->target == target ||
           instruction->reference == target;
}

static bool caller_reads_clobbered(const struct mp_elf_object *object, uint64_t at)
{
    struct mp_instruction call;
    return mp_elf_decode(object, at, &call) && call.flow == MP_FLOW_CALL &&
           mp_live_at(object, NULL, at + call.length, mp_arch_state.clobbered, STEPS_AFTER_CALL);
}

static void visit_start(struct search *search, struct mp_chosen *function, uint64_t at, bool own)
{
    struct mp_inbound *inbound = &function->inbound;
    bool takes_result = !function->is_exported && inbound->calls_read++ < CALLS_READ &&
                        caller_reads_clobbered(search->object, at);
    if (inbound->is_called && !takes_result)
        return;
    struct mp_instruction guess;
    const struct mp_instruction *from = instruction_over(search, at);
    if (from && !leads_to(from, function->symbol->address))
        return;
    inbound->is_referenced = true;
    if (!from && !mp_elf_decode(search->object, at, &guess))
        return;
    unsigned flow = from ? from->flow : guess.flow;
    if (flow == MP_FLOW_CALL) {
        inbound->is_called = true;
        inbound->returns_in_flags |= takes_result;
    } else if (flow == MP_FLOW_ON) {
        inbound->is_pointed_at = true;
    } else if (from && !own && !inbound->jump) {
        inbound->jump = from->address;
    }
}

static void visit(void *context, uint64_t at, uint64_t target)
{
    struct search *search = context;
    uint64_t bit = target - search->start;
    if (bit >= search->size || !(search->watched[bit / 8] >> bit % 8 & 1))
        return;
    for (size_t i = mp_chosen_up_to(search->functions, search->count, target);
         i-- && target - search->functions[i].symbol->address < WATCHED_BYTES;) {
        struct mp_chosen *function = &search->functions[i];
        uint64_t offset = target - function->symbol->address;
        bool own = at - function->symbol->address < function->symbol->size;
        if (!offset) {
            visit_start(search, function, at, own);
        } else if (!own && !(function->inbound.entries >> offset & 1)) {
            /* In doubt, it is real. */
            const struct mp_instruction *from = instruction_over(search, at);
            function->inbound.entries |= (uint32_t)(!from || leads_to(from, target)) << offset;
        }
    }
}

static bool holds_an_entry(void *context, uint64_t start, uint64_t end)
{
    const struct search *search = context;
    size_t before = mp_chosen_up_to(search->functions, search->count, end);
    return before && search->functions[before - 1].symbol->address + WATCHED_BYTES > start;
}

bool mp_find_inbound(const struct mp_elf_object *object, struct mp_chosen *functions, size_t count)
{
    if (!count)
        return true;
    struct search search = {.object = object,
                            .functions = functions,
                            .count = count,
                            .start = functions[0].symbol->address};
    search.size = functions[count - 1].symbol->address + WATCHED_BYTES - search.start;
    search.watched = calloc(search.size / 8 + 1, 1);
    if (!search.watched)
        return false;
    for (size_t i = 0; i < count; i++) {
        uint64_t first = functions[i].symbol->address - search.start;
        for (uint64_t bit = first; !functions[i].refusal && bit < first + WATCHED_BYTES; bit++)
            search.watched[bit / 8] |= 1 << bit % 8;
    }
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
            mp_arch_scan(object->image + segment->p_offset, segment->p_filesz, segment->p_vaddr,
                         holds_an_entry, visit, &search);
    }
    free(search.watched);
    return true;
}

/* An address is a whole word, in a relocation or in its place; or a constant in fixed code. */
void mp_find_pointers(const struct mp_elf_object *object, struct mp_chosen *functions, size_t count)
{
    uint64_t first = functions[0].symbol->address, last = functions[count - 1].symbol->address;
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        bool constants = object->is_fixed && (segment->p_flags & PF_X);
        size_t step = constants ? 1 : sizeof(uint64_t);
        for (size_t at = -segment->p_vaddr % step;
             segment->p_type == PT_LOAD && at + sizeof(uint64_t) <= segment->p_filesz; at += step) {
            uint64_t value;
            memcpy(&value, object->image + segment->p_offset + at, sizeof value);
            value = constants ? (uint32_t)value : value;
            struct mp_chosen *function =
                value < first || value > last ? NULL : mp_chosen_at(functions, count, value);
            if (function)
                function->inbound.is_pointed_at = true;
        }
    }
}
