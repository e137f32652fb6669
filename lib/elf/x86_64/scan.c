/* Finds what may be branches and addresses in code, without knowing where instructions start. */
#include "base/compiler.h"
#include "elf/instructions.h"
#include "elf/x86_64/raw.h"

#include <emmintrin.h>
#include <string.h>

enum { LEA = 0x8d, LANES = 16, STRETCH = 256 };

static unsigned lanes_with(__m128i bytes, uint8_t mask, uint8_t value)
{
    __m128i masked = _mm_and_si128(bytes, _mm_set1_epi8((char)mask));
    return _mm_movemask_epi8(_mm_cmpeq_epi8(masked, _mm_set1_epi8((char)value)));
}

/* A bit for each of LANES bytes. A test of each byte would be mispredicted at nearly every one. */
static unsigned opcodes_at(const uint8_t *bytes, bool with_hops)
{
    __m128i first = _mm_loadu_si128((const __m128i *)bytes);
    __m128i second = _mm_loadu_si128((const __m128i *)(bytes + 1));
    unsigned found =
        lanes_with(first, 0xff, MP_OPCODE_CALL) | lanes_with(first, 0xff, MP_OPCODE_JUMP);
    found |= lanes_with(first, 0xff, MP_OPCODE_ESCAPE) &
             lanes_with(second, 0xf0, MP_OPCODE_NEAR_BRANCHES);
    found |= lanes_with(first, 0xff, LEA) & lanes_with(second, 0xc7, MP_REGISTER_BP);
    if (with_hops) /* jcc; loop and jrcxz; jmp */
        found |= lanes_with(first, 0xf0, 0x70) | lanes_with(first, 0xfc, 0xe0) |
                 lanes_with(first, 0xff, MP_OPCODE_HOP);
    return found;
}

static size_t length_for(uint8_t opcode)
{
    if (opcode == MP_OPCODE_CALL || opcode == MP_OPCODE_JUMP)
        return 5;
    return opcode == MP_OPCODE_ESCAPE || opcode == LEA ? 6 : 2;
}

void mp_arch_scan(const uint8_t *bytes, size_t size, uint64_t address,
                  bool (*is_wanted)(void *context, uint64_t start, uint64_t end),
                  void (*visit)(void *context, uint64_t at, uint64_t target), void *context)
{
    bool with_hops = true;
    for (size_t first = 0; first < size; first += LANES) {
        uint64_t here = address + first, reach = mp_arch_code.hop_reach;
        if (first % STRETCH == 0)
            with_hops = is_wanted(context, here - MP_MIN(here, reach), here + STRETCH + reach);
        uint8_t last[LANES + 1] = {0};
        const uint8_t *lanes =
            size - first > LANES ? bytes + first : memcpy(last, bytes + first, size - first);
        for (unsigned found = opcodes_at(lanes, with_hops); found; found &= found - 1) {
            size_t at = first + __builtin_ctz(found), length = length_for(bytes[at]);
            if (at + length > size)
                continue;
            int32_t distance;
            if (length == 2)
                distance = bytes[at + 1] - (bytes[at + 1] & 0x80) * 2;
            else
                memcpy(&distance, bytes + at + length - sizeof distance, sizeof distance);
            visit(context, address + at, address + at + length + distance);
        }
    }
}

/* How far from an opcode a whole address may lie; 0 if it has none. */
static size_t constant_field(const uint8_t *opcode)
{
    if ((opcode[0] & 0xf8) == 0xb8) /* mov $address, %register */
        return 1;
    if (opcode[0] == 0xc7 && (opcode[1] & 0xf8) == 0xc0) /* its long form */
        return 2;
    /* mov, call or jmp with address(,%register,8) */
    bool is_indexed = (opcode[1] & 0xc7) == MP_REGISTER_SP && (opcode[2] & 0xc7) == 0xc5;
    return is_indexed && (opcode[0] == 0x8b || opcode[0] == 0xff) ? 3 : 0;
}

void mp_arch_scan_addresses(const uint8_t *bytes, size_t size, uint64_t address, bool is_fixed,
                            void (*visit)(void *context, uint64_t at, uint64_t target),
                            void *context)
{
    enum { LONGEST = 7 };
    for (size_t i = 0; i + LONGEST <= size; i++) {
        int32_t value;
        if ((bytes[i + 1] & 0xc7) == MP_REGISTER_BP) { /* address(%rip) */
            memcpy(&value, bytes + i + 2, sizeof value);
            visit(context, bytes[i] == LEA ? address + i : 0, address + i + 6 + value);
        }
        size_t field = is_fixed ? constant_field(bytes + i) : 0;
        if (field) {
            memcpy(&value, bytes + i + field, sizeof value);
            visit(context, address + i, value);
        }
    }
}
