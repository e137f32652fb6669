/* Which loaded object holds an address. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

struct mp_object {
    const char *path; /* as the loader has it: "" for the program, and possibly relative */
    uintptr_t bias, start, end;
    const ElfW(Phdr) * headers;
    size_t header_count;
};

void mp_objects_start(void);

struct mp_object mp_object_listed(const struct dl_phdr_info *info);

/* Between the segments of the program and of the loader there may be holes, with other objects. */
bool mp_object_holds(const struct mp_object *object, uintptr_t address);

/* Call it only after mp_step_aside(). From glibc 2.35 it takes no lock. */
bool mp_object_at(uintptr_t address, struct mp_object *object);

/* Copies up to `size` bytes of the build id. Returns how many, 0 if there is none. */
size_t mp_object_build_id(const struct mp_object *object, uint8_t *id, size_t size);

/* The path of the running program. */
const char *mp_program_path(void);
/* The name, with no folder, by which it was started. */
const char *mp_program_link(void);

bool mp_is_own_code(uintptr_t address);

/* As <dlfcn.h> has it from glibc 2.35; spelt out so that one build runs on older ones too. */
struct mp_found_object {
    unsigned long long flags;
    void *map_start, *map_end;
    struct link_map *link_map;
    void *eh_frame;
    unsigned long long rest[15];
};

/* Takes the page faults of measure.so's code now. */
void mp_touch_own_code(void);
