/* Command lines, on argp. Every function here exits with status 2 and a message on bad usage. */
#pragma once

#include <argp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mp_usage {
    const char *operands; /* "FILE..." */
    const char *summary;
    const char *examples; /* whole lines, shown at the end of --help */
    const struct argp_option *options;
    /* Called for each option, with its key and its value (NULL for a flag). */
    void (*take)(void *settings, int key, char *value);
    int least, most; /* operands; `most` is -1 for any number */
    bool command;    /* the first operand starts a command line: options end there */
};

/* Part of argv, so a NULL follows the last. */
struct mp_operands {
    char **items;
    size_t count;
};

/* argv[0] is the subcommand's name. Handles --help. */
struct mp_operands mp_parse_options(const struct mp_usage *usage, int argc, char **argv,
                                    void *settings);

/* A `take` for a command with one option, whose `settings` is the `char *` to set. */
void mp_take_text(void *settings, int key, char *value);

/* The position of `value` in `choices` ("text|json|csv"), in any letter case. */
int mp_option_choice(const char *option, const char *value, const char *choices);
uint64_t mp_option_number(const char *option, const char *value, uint64_t least, uint64_t most);
/* Returns `value`, which must be a folder or NULL. */
const char *mp_option_folder(const char *option, const char *value);
/* Nanoseconds, from "50us", "1.5 s" or "2m". A bare number counts `bare_unit_ns`; 0 refuses it. */
double mp_option_duration(const char *option, const char *value, double bare_unit_ns);

/* As mp_option_duration(), but returns false for bad text. */
bool mp_read_duration(const char *text, double bare_unit_ns, double *ns);
