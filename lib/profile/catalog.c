#include "profile/catalog.h"

#define AS_ALLOC_ENTRY(symbol, role) {#symbol, "@alloc", MP_ROLE_##role, 0},
#define AS_LOCK_ENTRY(symbol, role, kind) {#symbol, "@lock", MP_ROLE_##role, MP_KIND_##kind},

const struct mp_catalog_entry mp_catalog[MP_CATALOG_SIZE] = {MP_ALLOC_CATALOG(AS_ALLOC_ENTRY)
                                                                 MP_LOCK_CATALOG(AS_LOCK_ENTRY)};
