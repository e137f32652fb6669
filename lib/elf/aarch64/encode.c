#include "elf/aarch64/words.h"
#include "elf/instructions.h"

#define B 0x14000000U
#define BR 0xd61f0000U
#define ADRP 0x90000000U
#define ADD 0x91000000U
#define LOAD 0xf9400000U
#define PUSH 0xf81f0fe0U /* str xt, [sp, -16]! */
#define POP 0xf84107e0U  /* ldr xt, [sp], 16 */

enum { PAGE_OFFSETS = (1 << MP_ADRP_PAGE_BITS) - 1 };

struct output {
    uint8_t *code;
    uint64_t address;
    size_t size;
    bool failed;
};

static size_t size_of(const struct output *output)
{
    return output->failed ? 0 : output->size;
}

static uint64_t here(const struct output *output)
{
    return output->address + output->size;
}

static void put(struct output *output, uint32_t word)
{
    memcpy(output->code + output->size, &word, sizeof word);
    output->size += sizeof word;
}

/* The branch `word`, led to `target`. */
static void put_branch(struct output *output, uint32_t word, uint64_t target)
{
    struct mp_distance_field field = mp_distance_field_of(word);
    int64_t distance = (int64_t)(target - here(output)) / MP_WORD_SIZE;
    uint32_t mask = ((1U << field.bits) - 1) << field.shift;
    output->failed |= (target | here(output)) % MP_WORD_SIZE ||
                      distance != mp_sign_extended(distance, field.bits);
    put(output, (word & ~mask) | ((uint32_t)distance << field.shift & mask));
}

static void put_page(struct output *output, unsigned destination, uint64_t address)
{
    int64_t pages =
        (int64_t)((address & ~(uint64_t)PAGE_OFFSETS) - (here(output) & ~(uint64_t)PAGE_OFFSETS)) >>
        MP_ADRP_PAGE_BITS;
    output->failed |= pages != mp_sign_extended(pages, 21);
    put(output, ADRP | mp_field(pages, 0, 2) << 29 | mp_field(pages, 2, 19) << 5 | destination);
}

static void put_address(struct output *output, unsigned destination, uint64_t address)
{
    put_page(output, destination, address);
    put(output, ADD | (address & PAGE_OFFSETS) << 10 | destination << 5 | destination);
}

size_t mp_arch_write_jump(uint8_t *code, uint64_t at, uint64_t target, size_t size)
{
    struct output output = {.code = code, .address = at};
    if (size > MP_WORD_SIZE)
        put(&output, MP_WORD_BTI_C);
    put_branch(&output, B, target);
    return size_of(&output);
}

size_t mp_arch_write_retargeted(uint8_t *code, const struct mp_instruction *branch, uint64_t target)
{
    struct output output = {.code = code, .address = branch->address};
    if (!branch->target)
        return 0;
    put_branch(&output, mp_word_at(branch->bytes), target);
    return size_of(&output);
}

size_t mp_arch_write_thunk(uint8_t *code, uint64_t at, uint64_t detour, uint64_t entry)
{
    struct output output = {.code = code, .address = at};
    put_address(&output, MP_X16, detour);
    put_page(&output, MP_X17, entry);
    put(&output, LOAD | (entry & PAGE_OFFSETS) / sizeof entry << 10 | MP_X17 << 5 | MP_X17);
    put(&output, BR | MP_X17 << 5);
    return size_of(&output);
}

/* The copy may be the head of a loop, where even x16 can be in use. */
static void put_literal_load(struct output *output, uint32_t word, uint64_t address)
{
    /* By size: w, x, sign-extended w, and a prefetch; then s, d and q. */
    static const uint32_t loads[2][4] = {{0xb9400000, LOAD, 0xb9800000, 0xf9800000},
                                         {0xbd400000, 0xfd400000, 0x3dc00000}};
    uint32_t load = loads[mp_loads_vector(word)][mp_field(word, 30, 2)];
    unsigned scratch = mp_destination(word) == MP_X16 ? MP_X17 : MP_X16;
    output->failed |= !load;
    put(output, PUSH | scratch);
    put_address(output, scratch, address);
    put(output, load | scratch << 5 | mp_destination(word));
    put(output, POP | scratch);
}

static bool must_stay(const struct mp_instruction *instruction)
{
    uint32_t word = mp_word_at(instruction->bytes);
    /* A thread that is cancelled in a system call is unwound from there. */
    bool is_svc = (word & 0xffe0001f) == 0xd4000001;
    /* pacm, paciasppc and pacibsppc mix their own address into the signature. */
    bool signs_with_pc = word == 0xd50324ff || (word & 0xfffffbff) == 0xdac1a3fe;
    return is_svc || signs_with_pc || instruction->is_landing ||
           (instruction->flow == MP_FLOW_CALL && !instruction->target);
}

size_t mp_arch_write_moved(uint8_t *code, uint64_t at, const struct mp_instruction *instruction,
                           uint64_t target)
{
    struct output output = {.code = code, .address = at, .failed = must_stay(instruction)};
    uint32_t word = mp_word_at(instruction->bytes);
    if (instruction->flow == MP_FLOW_BRANCH) {
        /* It cannot reach far, so it branches to a jump that the other path steps over. */
        put_branch(&output, word, at + 2 * MP_WORD_SIZE);
        put_branch(&output, B, at + 3 * MP_WORD_SIZE);
        put_branch(&output, B, target);
    } else if (instruction->target) {
        /* The callee must see the original return address, or it could not be unwound. */
        if (instruction->flow == MP_FLOW_CALL)
            put_address(&output, MP_LR, instruction->address + MP_WORD_SIZE);
        put_branch(&output, B, target);
    } else if (mp_is_adrp(word)) {
        put_page(&output, mp_destination(word), mp_computed_address(word, instruction->address));
    } else if (mp_is_adr(word) && mp_destination(word) != MP_SP) {
        put_address(&output, mp_destination(word), instruction->reference);
    } else if (mp_is_literal_load(word)) {
        put_literal_load(&output, word, instruction->reference);
    } else {
        put(&output, word);
    }
    return size_of(&output);
}

size_t mp_arch_find_distance(const uint8_t *code, size_t available, uint64_t at,
                             struct mp_distance *distance)
{
    if (available < MP_WORD_SIZE)
        return 0;
    uint32_t word = mp_word_at(code);
    struct mp_distance_field field = mp_distance_field_of(word);
    if (field.bits) {
        int64_t words = mp_sign_extended(mp_field(word, field.shift, field.bits), field.bits);
        distance->field =
            (struct mp_plan_fixup){.shift = field.shift, .bits = field.bits, .scale = 2};
        distance->is_branch = true;
        distance->target = at + words * MP_WORD_SIZE;
    } else if (mp_is_adrp(word)) {
        distance->field =
            (struct mp_plan_fixup){.form = MP_FIXUP_ADRP, .bits = 21, .scale = MP_ADRP_PAGE_BITS};
    }
    return MP_WORD_SIZE;
}
