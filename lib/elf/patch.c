/*
 * A patched function starts with a jump to its thunk. Where that jump does not fit, a shorter hop
 * leads to an island: a jump placed in the padding between two functions nearby. The function's own
 * branches back to its first bytes are loops, not calls, so they are pointed at the copy.
 */
#include "elf/patch.h"

#include "base/compiler.h"
#include "elf/restarts.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_EDITS = 32,
    MOST_MOVED = 8,
    MOST_RESTARTS = 8,
    STUB_ALIGNMENT = 16,
    MOST_STUB_BYTES = sizeof(struct mp_detour) + STUB_ALIGNMENT +
                      (MOST_MOVED + 2) * MP_LONGEST_SEQUENCE +
                      (3 * MOST_MOVED + 4) * MP_LONGEST_FRAME_ROW,
};

static const char too_short[] = "it is shorter than a jump, with no padding nearby to hold one";
static const char jumped_into[] = "other code jumps into its first instructions";
static const char looped_into[] =
    "a loop leads back to its first instructions, with no padding nearby to divert it";
static const char immovable[] = "its first instructions cannot be moved";

/* One attempt at a patch. Nothing of it reaches the plan unless all of it works. */
struct draft {
    struct mp_patcher *patcher;
    const struct mp_body *body;
    uint64_t start, end; /* of the jump or hop */
    const struct mp_instruction *moved;
    size_t moved_count;
    uint64_t moved_end;
    uint64_t copies[MOST_MOVED + 1]; /* where each moved instruction goes, and the last one ends */
    uint64_t detour, thunk, code_end;
    struct mp_plan_edit edits[MOST_EDITS];
    size_t edit_count;
    bool counts_restarts;
};

bool mp_patcher_begin(struct mp_patcher *patcher, struct mp_plan *plan)
{
    uint64_t start = UINT64_MAX, end = 0;
    for (size_t i = 0; i < plan->object->segment_count; i++) {
        const Elf64_Phdr *segment = &plan->object->segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X)) {
            start = MP_MIN(start, segment->p_vaddr);
            end = MP_MAX(end, segment->p_vaddr + segment->p_filesz);
        }
    }
    *patcher = (struct mp_patcher){
        .plan = plan, .code_start = start, .code_size = end > start ? end - start : 0};
    size_t most =
        MP_MIN(plan->placement.thunk_area_size, (plan->function_count + 1) * MOST_STUB_BYTES);
    plan->code = calloc(most + 1, 1);
    patcher->frames.bytes = calloc(most + 1, 1);
    patcher->taken = calloc(patcher->code_size / 8 + 1, 1);
    return plan->code && patcher->frames.bytes && patcher->taken;
}

void mp_patcher_end(struct mp_patcher *patcher)
{
    struct mp_plan *plan = patcher->plan;
    struct mp_copy_frames *frames = &patcher->frames;
    mp_copy_frames_end(frames, plan->placement.bias + plan->placement.thunk_area + plan->code_size);
    if (frames->size) {
        plan->frames = plan->code_size + -plan->code_size % STUB_ALIGNMENT;
        memcpy(plan->code + plan->frames, frames->bytes, frames->size);
        plan->code_size = plan->frames + frames->size;
    }
    plan->frame_fixups = frames->fixups;
    free(frames->bytes);
    free(patcher->taken);
}

bool mp_patcher_is_full(const struct mp_patcher *patcher)
{
    const struct mp_plan *plan = patcher->plan;
    return plan->code_size + patcher->frames.size + MOST_STUB_BYTES >
           plan->placement.thunk_area_size;
}

static bool is_free(const struct draft *draft, uint64_t address, size_t size)
{
    const struct mp_patcher *patcher = draft->patcher;
    for (uint64_t bit = address - patcher->code_start, n = 0; n < size; bit++, n++)
        if (bit >= patcher->code_size || patcher->taken[bit / 8] >> bit % 8 & 1)
            return false;
    for (size_t i = 0; i < draft->edit_count; i++)
        if (address < draft->edits[i].address + draft->edits[i].length &&
            draft->edits[i].address < address + size)
            return false;
    return true;
}

static void take(struct mp_patcher *patcher, uint64_t address, size_t size)
{
    for (uint64_t bit = address - patcher->code_start; size--; bit++)
        patcher->taken[bit / 8] |= 1 << bit % 8;
}

static bool add_edit(struct draft *draft, uint64_t address, const uint8_t *code, size_t size)
{
    size_t available;
    const uint8_t *before = mp_elf_bytes(draft->body->object, address, PF_X, &available);
    struct mp_plan_edit edit = {.address = address, .length = size};
    if (!size || size > MP_MIN(available, sizeof edit.before) || draft->edit_count == MOST_EDITS ||
        !is_free(draft, address, size))
        return false;
    memcpy(edit.before, before, size);
    memcpy(edit.after, code, size);
    draft->edits[draft->edit_count++] = edit;
    return true;
}

/* Sends `branch`, or without one the function's entry, to `target` if it reaches that far. */
static bool lead(struct draft *draft, const struct mp_instruction *branch, uint64_t target)
{
    uint8_t code[MP_LONGEST_SEQUENCE];
    if (branch)
        return add_edit(draft, branch->address, code,
                        mp_arch_write_retargeted(code, branch, target));
    return add_edit(draft, draft->start, code,
                    mp_arch_write_jump(code, draft->start, target, draft->end - draft->start));
}

static bool lead_through_padding(struct draft *draft, const struct mp_instruction *branch,
                                 const struct mp_elf_symbol *neighbour, uint64_t target)
{
    const size_t size = mp_arch_code.jump_size;
    struct mp_body body = mp_body_decode(draft->body->object, neighbour);
    uint64_t end = mp_body_padding_end(&body), start = neighbour->address + neighbour->size;
    mp_body_free(&body);
    /* From the far end, as a short function may need the near one for itself. */
    for (uint64_t island = end - size; island >= start; island--) {
        uint8_t code[MP_LONGEST_SEQUENCE];
        size_t edit_count = draft->edit_count;
        if (add_edit(draft, island, code, mp_arch_write_jump(code, island, target, size)) &&
            lead(draft, branch, island)) {
            draft->edits[edit_count].is_island = true;
            return true;
        }
        draft->edit_count = edit_count;
    }
    return false;
}

static bool lead_by_any_way(struct draft *draft, const struct mp_instruction *branch,
                            uint64_t target)
{
    if (lead(draft, branch, target))
        return true;
    uint64_t from = branch ? branch->address : draft->start, reach = mp_arch_code.hop_reach;
    const struct mp_elf_object *object = draft->body->object;
    for (const struct mp_elf_symbol *neighbour = mp_elf_symbol_before(object, from + reach);
         neighbour && neighbour->address + neighbour->size + mp_arch_code.alignment + reach > from;
         neighbour = mp_elf_symbol_before(object, neighbour->address - 1))
        if (neighbour->address + neighbour->size < from + reach &&
            lead_through_padding(draft, branch, neighbour, target))
            return true;
    return false;
}

static bool leads_back(const struct draft *draft, const struct mp_instruction *instruction)
{
    uint64_t entry = draft->body->symbol->address;
    return instruction->target >= entry && instruction->target < draft->moved_end &&
           !(instruction->flow == MP_FLOW_CALL && instruction->target == entry);
}

/* The copy of the instruction at `address`; 0 if none starts there. */
static uint64_t copy_of(const struct draft *draft, uint64_t address)
{
    if (address == draft->body->symbol->address)
        return draft->copies[0];
    for (size_t i = 0; i < draft->moved_count; i++)
        if (draft->moved[i].address == address)
            return draft->copies[i];
    return 0;
}

static const char *choose_moved(struct draft *draft, uint32_t entries)
{
    const struct mp_body *body = draft->body;
    const struct mp_instruction *last = body->instructions + body->count;
    draft->moved_end = draft->start;
    for (const struct mp_instruction *next = draft->moved;
         next < last && draft->moved_end < draft->end; next++) {
        draft->moved_end += next->length;
        /* A call returns to the original code, which must then be whole. */
        if (++draft->moved_count > MOST_MOVED ||
            (next->flow == MP_FLOW_CALL && draft->moved_end < draft->end))
            return immovable;
    }
    if (draft->moved_end < draft->end && mp_body_padding_end(body) < draft->end)
        return too_short;
    for (uint64_t at = draft->start + 1; at < draft->end; at++)
        if (entries >> (at - body->symbol->address) & 1)
            return jumped_into;
    if (mp_elf_symbol_before(body->object, draft->end - 1)->address != body->symbol->address ||
        !is_free(draft, draft->start, MP_MAX(draft->end, draft->moved_end) - draft->start))
        return "its first instructions are shared with another function";
    return NULL;
}

static const char *write_stub(struct draft *draft)
{
    struct mp_plan *plan = draft->patcher->plan;
    uint64_t area = plan->placement.thunk_area;
    size_t offset = MP_MAX(plan->code_size, sizeof(uint64_t)) + sizeof(struct mp_detour);
    draft->thunk = area + ((offset + STUB_ALIGNMENT - 1) & -(size_t)STUB_ALIGNMENT);
    draft->detour = draft->thunk - sizeof(struct mp_detour);
    size_t size =
        mp_arch_write_thunk(plan->code + (draft->thunk - area), draft->thunk, draft->detour, area);
    uint64_t first = draft->thunk + size, at = first;
    /* The first pass finds where each copy goes, for branches among them. */
    for (int pass = 0; size && pass < 2; pass++) {
        at = first;
        for (size_t i = 0; size && i < draft->moved_count; i++, at += size) {
            const struct mp_instruction *instruction = &draft->moved[i];
            uint64_t target = instruction->target;
            draft->copies[i] = at;
            if (pass && leads_back(draft, instruction) && !(target = copy_of(draft, target)))
                return immovable;
            size = mp_arch_write_moved(plan->code + (at - area), at, instruction, target);
        }
    }
    draft->copies[draft->moved_count] = at;
    unsigned last = draft->moved[draft->moved_count - 1].flow;
    const struct mp_elf_symbol *symbol = draft->body->symbol;
    bool is_all = draft->moved_end == symbol->address + symbol->size &&
                  (last == MP_FLOW_JUMP || last == MP_FLOW_STOP);
    if (!size || (!is_all && !mp_arch_write_jump(plan->code + (at - area), at, draft->moved_end,
                                                 mp_arch_code.jump_size)))
        return immovable;
    draft->code_end = at + (is_all ? 0 : mp_arch_code.jump_size);
    return NULL;
}

static const char *divert_loops(struct draft *draft)
{
    for (size_t i = 0; i < draft->body->count; i++) {
        const struct mp_instruction *branch = &draft->body->instructions[i];
        if (branch->address < draft->moved_end || !leads_back(draft, branch))
            continue;
        uint64_t copy = copy_of(draft, branch->target);
        if (!copy || !lead_by_any_way(draft, branch, copy))
            return looped_into;
    }
    return NULL;
}

/* One that cannot be diverted counts as a call, and the report has to say so. */
static void divert_restarts(struct draft *draft)
{
    struct mp_instruction jumps[MOST_RESTARTS + 1];
    size_t count = mp_find_restarts(draft->body, jumps, MP_COUNT(jumps));
    draft->counts_restarts = count > MOST_RESTARTS;
    while (count--)
        draft->counts_restarts |= !lead_by_any_way(draft, &jumps[count], draft->copies[0]);
}

/* Each instruction from `at` to `end` stands for `original`. The first may push a word. */
static void describe(const struct draft *draft, uint64_t at, uint64_t end, uint64_t original,
                     bool pushes)
{
    const struct mp_plan *plan = draft->patcher->plan;
    const uint64_t bias = plan->placement.bias;
    struct mp_instruction next;
    for (unsigned pushed = 0;
         at < end &&
         mp_arch_decode(plan->code + (at - plan->placement.thunk_area), end - at, at, &next);
         at += next.length, pushed = pushes ? mp_arch_code.pushed_by_call : 0)
        mp_copy_frames_add(&draft->patcher->frames,
                           (struct mp_frame_row){at + bias, original + bias, pushed});
}

static void describe_stub(const struct draft *draft)
{
    /* The tables take the return address's register for the program counter. */
    if (!mp_arch_code.pushed_by_call)
        return;
    describe(draft, draft->thunk, draft->copies[0], draft->start, true);
    for (size_t i = 0; i < draft->moved_count; i++)
        describe(draft, draft->copies[i], draft->copies[i + 1], draft->moved[i].address,
                 draft->moved[i].flow == MP_FLOW_CALL);
    describe(draft, draft->copies[draft->moved_count], draft->code_end, draft->moved_end, false);
}

/* A function's edits stand together, so those that it has already move to the end. */
static bool commit_edits(const struct draft *draft, struct mp_chosen *function)
{
    struct mp_patcher *patcher = draft->patcher;
    struct mp_plan *plan = patcher->plan;
    size_t needed = function->edit_count + draft->edit_count;
    if (plan->edit_count + needed > patcher->edit_room) {
        size_t room = 2 * patcher->edit_room + needed;
        void *grown = reallocarray(plan->edits, room, sizeof *plan->edits);
        if (!grown)
            return false;
        plan->edits = grown;
        patcher->edit_room = room;
    }
    if (function->first_edit + function->edit_count != plan->edit_count) {
        memcpy(plan->edits + plan->edit_count, plan->edits + function->first_edit,
               function->edit_count * sizeof *plan->edits);
        function->first_edit = plan->edit_count;
        plan->edit_count += function->edit_count;
    }
    function->edit_count = needed;
    for (size_t i = 0; i < draft->edit_count; i++) {
        plan->edits[plan->edit_count++] = draft->edits[i];
        take(patcher, draft->edits[i].address, draft->edits[i].length);
    }
    return true;
}

static const char *commit(const struct draft *draft, struct mp_chosen *function)
{
    struct mp_plan *plan = draft->patcher->plan;
    if (!commit_edits(draft, function))
        return "out of memory";
    plan->patch_count++;
    function->counts_restarts = draft->counts_restarts;
    function->detour = draft->detour;
    function->thunk = draft->thunk;
    function->resume = draft->copies[0];
    function->copy_end = draft->copies[draft->moved_count];
    function->stub_end = draft->code_end;
    take(draft->patcher, draft->start, draft->moved_end - draft->start);
    struct mp_detour detour = {.self = draft->detour + plan->placement.bias,
                               .resume = draft->copies[0] + plan->placement.bias};
    memcpy(plan->code + (draft->detour - plan->placement.thunk_area), &detour, sizeof detour);
    plan->code_size = draft->code_end - plan->placement.thunk_area;
    describe_stub(draft);
    return NULL;
}

static const char *attempt(struct draft draft, size_t size, uint32_t entries,
                           struct mp_chosen *function)
{
    draft.end = draft.start + size;
    const char *obstacle = choose_moved(&draft, entries);
    if (obstacle || (obstacle = write_stub(&draft)))
        return obstacle;
    if (!lead_by_any_way(&draft, NULL, draft.thunk))
        return size == mp_arch_code.hop_size ? too_short : "the stubs are out of its reach";
    obstacle = divert_loops(&draft);
    if (function->catalog != MP_CATALOG_SIZE)
        divert_restarts(&draft);
    return obstacle ? obstacle : commit(&draft, function);
}

const char *mp_patch(struct mp_patcher *patcher, struct mp_chosen *function,
                     const struct mp_body *body)
{
    if (mp_patcher_is_full(patcher))
        return mp_no_room;
    /* Past an unknown instruction there may be a branch back. A guessed size may run into data. */
    if (!body->count || (!body->whole && !body->symbol->size_is_guessed))
        return "it holds data, or instructions that the decoder does not know";
    size_t skipped = body->instructions[0].is_landing;
    if (skipped == body->count)
        return too_short;
    struct draft draft = {.patcher = patcher, .body = body, .moved = body->instructions + skipped};
    draft.start = draft.moved->address;
    uint32_t entries = function->inbound.entries | mp_body_computed_entries(body);
    size_t landing = body->instructions[0].doubles_as_landing ? mp_arch_code.landing_size : 0;
    const size_t jump = landing + mp_arch_code.jump_size, hop = mp_arch_code.hop_size;

    /* A hop that ends before a loop's head leaves the loop as fast as it was. */
    bool hop_first = false;
    for (size_t i = 0; hop && i < body->count; i++)
        hop_first |= body->instructions[i].target >= draft.start + hop &&
                     body->instructions[i].target < draft.start + jump;
    if (hop_first && !attempt(draft, hop, entries, function))
        return NULL;
    const char *obstacle = attempt(draft, jump, entries, function);
    return obstacle && hop && !hop_first && !attempt(draft, hop, entries, function) ? NULL
                                                                                    : obstacle;
}

bool mp_lead_past_patch(struct mp_patcher *patcher, const struct mp_body *body,
                        const struct mp_instruction *branch, struct mp_chosen *callee)
{
    struct draft draft = {.patcher = patcher, .body = body};
    /* A function's edits are all made while its own segment is open. */
    size_t after_branch, after_callee;
    mp_elf_bytes(body->object, branch->address, PF_X, &after_branch);
    mp_elf_bytes(body->object, callee->symbol->address, PF_X, &after_callee);
    return !is_free(&draft, branch->address, 1) ||
           (branch->address + after_branch == callee->symbol->address + after_callee &&
            lead_by_any_way(&draft, branch, callee->resume) && commit_edits(&draft, callee));
}
