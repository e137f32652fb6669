/* All the ways in which a pattern may spell a C++ or Rust symbol. */
#pragma once

#include "patterns/patterns.h"

struct mp_spellings {
    struct mp_function_names names;
    /* For Rust's <shop::Cart<u8> as shop::Priced>::price, whose plain name is shop::Cart::price. */
    char *by_type;  /* shop::Cart<u8>::price */
    char *by_impl;  /* <shop::Cart as shop::Priced>::price */
    char *by_trait; /* shop::Priced::price */
};

/* Keeps `symbol`. Signatures take time, and few patterns need them. */
struct mp_spellings mp_spell(const char *symbol, bool with_signature);
void mp_spellings_free(struct mp_spellings *spellings);

/* `bare` is from mp_without_type_parameters(), for the pattern's name. */
bool mp_spellings_match(const struct mp_spellings *spellings, const struct mp_pattern *pattern,
                        const char *bare);

/*
 * Rust's v0 names hold the types of an instance where the source has parameters. Returns
 * shop::Stack::push for shop::Stack<T>::push, for the caller to free(); NULL if it has none.
 */
char *mp_without_type_parameters(struct mp_span name);

/* Whether a pattern, or the set that it names, covers a function that has been measured. */
bool mp_pattern_covers(const struct mp_pattern *pattern, const char *symbol, const char *object);
