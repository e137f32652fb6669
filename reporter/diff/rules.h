/* The rules of --fail-if: "malloc:p99>10%". */
#pragma once

#include "diff/diff.h"

#define MP_RULE_FIGURES MP_MEASURE_CHOICES "|net|net-self"
#define MP_LOCK_RULE_FIGURES "lock-wait|lock-gain|lock-busy|lock-slow"
#define MP_HEAP_RULE_FIGURES "peak|live|allocated|allocations|temporary"

struct mp_gate_rule {
    char *text;
    char *function; /* patterns, as in MONITORPROF_FUNCTIONS; of a lock, one shell pattern */
    enum { MP_RULE_OF_FUNCTION, MP_RULE_OF_LOCK, MP_RULE_OF_HEAP } kind;
    enum mp_measure measure; /* whichever of these three goes with the kind */
    enum mp_lock_measure lock_measure;
    enum mp_heap_measure heap_measure;
    bool on_fall;
    bool relative; /* the limit is a share, not nanoseconds, bytes or a count */
    double limit;
};

typedef MP_VECTOR(struct mp_gate_rule) mp_rules;

/* Appends one rule, or several with commas between them. Returns what is wrong, or NULL. */
const char *mp_rules_parse(mp_rules *rules, const char *text);
void mp_rules_free(mp_rules *rules);

/*
 * Fills in diff->checks, which point into the rules. If one fits nothing that was measured on both
 * sides, returns the rule and why, for the caller to free; else NULL.
 */
char *mp_rules_apply(const mp_rules *rules, struct mp_diff *diff);
