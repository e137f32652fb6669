/* The rules of --fail-if: "malloc:p99>10%". */
#pragma once

#include "diff/diff.h"

#define MP_RULE_FIGURES MP_MEASURE_CHOICES "|net|net-self"
#define MP_LOCK_RULE_FIGURES "lock-wait|lock-gain|lock-busy|lock-slow"

struct mp_gate_rule {
    char *text;
    char *function; /* patterns, as in MONITORPROF_FUNCTIONS; of a lock, one shell pattern */
    enum mp_measure measure;
    bool of_lock;
    enum mp_lock_measure lock_measure; /* then in place of `measure` */
    bool on_fall;
    bool relative; /* the limit is a share, not nanoseconds or calls */
    double limit;
};

typedef MP_VECTOR(struct mp_gate_rule) mp_rules;

/* Appends one rule, or several with commas between them. Returns what is wrong, or NULL. */
const char *mp_rules_parse(mp_rules *rules, const char *text);
void mp_rules_free(mp_rules *rules);

/*
 * Fills in diff->checks, which point into the rules. Returns the first rule that fits no function
 * or lock measured on both sides, or NULL.
 */
const struct mp_gate_rule *mp_rules_apply(const mp_rules *rules, struct mp_diff *diff);
