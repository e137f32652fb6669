#include "symbols/line_table.h"

#include <dwarf.h>

struct row {
    uint64_t address;
    struct mp_source_line source;
};

typedef MP_VECTOR(struct row) sequence;

/* The state machine of DWARF 5, section 6.2. */
struct machine {
    struct mp_bytes program, operand_counts;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    struct row row;
    sequence rows;
};

static const struct row first_row = {.source = {.file = 1, .line = 1}};

static struct machine read_header(struct mp_bytes bytes)
{
    size_t offset_size;
    struct machine machine = {.program = mp_take_table(&bytes, &offset_size), .row = first_row};
    uint64_t version = mp_take_number(&machine.program, 2);
    mp_take_bytes(&machine.program, version >= 5 ? 2 : 0); /* sizes of addresses and segments */
    uint64_t header_size = mp_take_number(&machine.program, offset_size);
    struct mp_bytes header = mp_take_bytes(&machine.program, header_size);
    machine.instruction_size = mp_take_number(&header, 1);
    mp_take_bytes(&header, version >= 4 ? 2 : 1); /* operations an instruction; is_stmt */
    machine.line_base = (int8_t)mp_take_number(&header, 1);
    machine.line_range = mp_take_number(&header, 1);
    machine.opcode_base = mp_take_number(&header, 1);
    machine.operand_counts = header;
    if (version < 2 || version > 5 || !machine.line_range)
        machine.program.left = 0;
    return machine;
}

static void end_sequence(struct machine *machine, mp_ranges *sequences)
{
    if (machine->rows.count && !mp_is_tombstone(machine->rows.items[0].address)) {
        sequence *rows = mp_allocate(1, sizeof *rows);
        *rows = machine->rows;
        struct mp_range range = {.start = rows->items[0].address,
                                 .end = machine->row.address,
                                 .rank = MP_RANK_IN_ORDER(*sequences),
                                 .value = rows};
        *MP_PUSH(*sequences) = range;
        machine->rows = (sequence){0};
    }
    machine->rows.count = 0;
    machine->row = first_row;
}

static void run_extended(struct machine *machine, mp_ranges *sequences)
{
    uint64_t size = mp_take_uleb(&machine->program);
    struct mp_bytes operation = mp_take_bytes(&machine->program, size);
    uint64_t opcode = mp_take_number(&operation, 1);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(machine, sequences);
    else if (opcode == DW_LNE_set_address)
        machine->row.address = mp_take_number(&operation, operation.left);
}

static void advance(struct machine *machine, uint64_t instructions)
{
    machine->row.address += instructions * machine->instruction_size;
}

static void run_standard(struct machine *machine, unsigned opcode)
{
    struct mp_bytes *program = &machine->program;
    if (opcode == DW_LNS_copy) {
        *MP_PUSH(machine->rows) = machine->row;
    } else if (opcode == DW_LNS_advance_pc) {
        advance(machine, mp_take_uleb(program));
    } else if (opcode == DW_LNS_const_add_pc) {
        advance(machine, (UINT8_MAX - machine->opcode_base) / machine->line_range);
    } else if (opcode == DW_LNS_fixed_advance_pc) {
        machine->row.address += mp_take_number(program, 2);
    } else if (opcode == DW_LNS_advance_line) {
        machine->row.source.line += (uint32_t)mp_take_sleb(program);
    } else if (opcode == DW_LNS_set_file) {
        machine->row.source.file = mp_take_uleb(program);
    } else {
        struct mp_bytes count = mp_bytes_from(machine->operand_counts, opcode - 1);
        for (uint64_t operands = mp_take_number(&count, 1); operands; operands--)
            mp_take_uleb(program);
    }
}

static void run_special(struct machine *machine, unsigned step)
{
    advance(machine, step / machine->line_range);
    machine->row.source.line += machine->line_base + step % machine->line_range;
    *MP_PUSH(machine->rows) = machine->row;
}

struct mp_line_table mp_line_table_read(struct mp_bytes bytes)
{
    struct mp_line_table table = {0};
    struct machine machine = read_header(bytes);
    while (machine.program.left) {
        unsigned opcode = mp_take_number(&machine.program, 1);
        if (!opcode)
            run_extended(&machine, &table.sequences);
        else if (opcode < machine.opcode_base)
            run_standard(&machine, opcode);
        else
            run_special(&machine, opcode - machine.opcode_base);
    }
    free(machine.rows.items);
    mp_ranges_sort(&table.sequences);
    return table;
}

void mp_line_table_free(struct mp_line_table *table)
{
    MP_EACH (range, table->sequences) {
        sequence *rows = (sequence *)range->value;
        free(rows->items);
        free(rows);
    }
    free(table->sequences.items);
}

static size_t rows_before(const sequence *rows, uint64_t address)
{
    size_t low = 0, high = rows->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (rows->items[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A function's first row is at its declaration, or soon after. */
static uint64_t distance(const sequence *rows, uint64_t start, struct mp_source_line declared)
{
    size_t first = rows_before(rows, start);
    if (first == rows->count)
        return UINT64_MAX;
    struct mp_source_line opening = rows->items[first].source;
    return (uint64_t)(opening.file != declared.file) << 32 | (opening.line - declared.line);
}

struct mp_source_line mp_line_at(const struct mp_line_table *table, uint64_t address,
                                 uint64_t start, struct mp_source_line declared)
{
    const sequence *best = NULL;
    MP_EACH_COVERING (range, &table->sequences, address)
        if (!best || distance(range->value, start, declared) < distance(best, start, declared))
            best = range->value;
    return best ? best->items[rows_before(best, address + 1) - 1].source
                : (struct mp_source_line){0};
}
