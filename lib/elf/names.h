/* What a function's name says, as linked or as a user spells it. */
#pragma once

#include "patterns/glob.h"

/* ns::Cache::get for ns::Cache<int>::get[abi:cxx11], for the caller to free(). */
char *mp_plain_name(const char *qualified);

/* As mp_demangle(), with no clone's suffix. */
char *mp_signature(const char *symbol);

/* Whether two symbols at one address are names of one function, and not two that were folded. */
bool mp_names_are_kin(const char *first, const char *second, bool exported);

/* What any mangled name that a pattern matches must contain; empty if nothing is certain. */
struct mp_span mp_name_hint(struct mp_span name);

/* Whether a pattern can be looked up as it is. */
bool mp_name_is_literal(struct mp_span name);

/* It only picks one of the clones of the function that it is named after. */
bool mp_name_is_a_resolver(const char *name);

/*
 * Whether the name is one that optimisers give a part of a function, such as f.cold; or, if it is
 * no clone's, one made like that from the same function as `relative`, which may be NULL.
 */
bool mp_is_named_as_part(const char *name, const char *relative);
