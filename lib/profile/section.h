/* Turns a live state into a section of a dump: the one writer behind exit, recovery and `top`. */
#pragma once

#include "profile/writer.h"

/* Returns 0, or a negative errno from the sink or for want of memory. */
int mp_write_section(struct mp_view view, bool running, struct mp_sink sink);

/* The rest is shared by the files that write a section's parts. */
void mp_write_thread(struct mp_writer *writer, const struct mp_thread *thread);
void mp_write_calls_without_cell(struct mp_writer *writer);
/* Adds a rate of sampling to the current line, unless it is the section's own. */
void mp_write_sample(struct mp_writer *writer, uint32_t sample);
void mp_write_timelines(struct mp_writer *writer);
void mp_write_stacks(struct mp_writer *writer);
/* Unless the section has it already. Only before the threads. */
void mp_define_function(struct mp_writer *writer, uint32_t probe);
/* Takes a copy, for the next function. Returns its count. */
uint64_t mp_copy_histogram(struct mp_writer *writer, const struct mp_histogram *histogram);
/* Ends the current line with the copy's sum, min and max, and adds its buckets. */
void mp_write_histogram_copy(struct mp_writer *writer);
/* Adds a call to a `keyword` line. Returns false if the section does not define its function. */
bool mp_write_record(struct mp_writer *writer, const char *keyword, bool first,
                     const struct mp_record *record);
void mp_write_call(struct mp_writer *writer, const char *keyword, bool first,
                   const struct mp_trace_call *call);
/*
 * A note, if the limit was passed. `view` is the command that shows it besides the report, or NULL.
 */
__attribute__((format(printf, 4, 5))) void mp_write_limit(struct mp_writer *writer,
                                                          enum mp_limit limit, const char *view,
                                                          const char *format, ...);
void mp_write_limits_of_calls(struct mp_writer *writer);
/*
 * Writes the calls that are in neither ring nor trace. Returns the ring position after them, or 0.
 */
uint64_t mp_write_backlog(struct mp_writer *writer, const struct mp_thread *thread, bool *first);
void mp_write_address(struct mp_writer *writer, const struct mp_address *frame);

/* Of a cell's `recursive` or `recursive_probes`, what a call which has returned includes. */
uint64_t mp_covered_part(const struct mp_view *view, const struct mp_cell *cell, uint64_t amount);

static inline bool mp_section_defines(const struct mp_writer *writer, uint32_t probe)
{
    return writer->defined[probe / 8] >> (probe % 8) & 1;
}

/* Whether a cell belongs in the section. */
static inline bool mp_section_has(const struct mp_writer *writer, const struct mp_cell *cell)
{
    return cell->epoch == writer->view.state->epoch && cell->key != MP_KEY_OF_SKIPPED &&
           mp_section_defines(writer, mp_detail_probe(cell->detail));
}

/* The id of a module, site or lock, or 0 if it is above `last`. */
uint32_t mp_id_up_to(const struct mp_writer *writer, mp_ref ref, uint32_t last);
/* The ids of a site, a full stack and a lock, or 0 for those that the section does not define. */
uint32_t mp_site_id(const struct mp_writer *writer, mp_ref site);
uint32_t mp_stack_id(const struct mp_writer *writer, mp_ref stack);
uint32_t mp_lock_id(const struct mp_writer *writer, mp_ref lock);

static inline uint64_t mp_since_start(const struct mp_writer *writer, uint64_t tick)
{
    uint64_t start = writer->view.state->start_tick;
    return tick > start ? tick - start : 0;
}

/* The clock that a state's ticks are of, read from any process on the machine. */
uint64_t mp_state_now(const struct mp_state *state);
