#include "features/locks/mappings.h"

#include "base/hash.h"
#include "base/sys.h"
#include "base/text.h"
#include "probe/overhead.h"
#include "runtime/clock.h"
#include "runtime/helper.h"

/* Reading the list takes long in a large process, so after a start it gets a share of the time. */
enum { REMEMBERED = 32, TIME_AT_START_NS = 50 * 1000 * 1000, TIME_PER_READING = 100 };

struct mapping {
    uintptr_t start, end;
    uint64_t base; /* the identity of its first byte, or 0 */
    uint64_t read_at;
};

/* A forked child has the same mappings. */
static struct mapping remembered[REMEMBERED];
static uint32_t next_to_replace;
static uint64_t spent;

/* Under the registry lock. */
static struct {
    uintptr_t address;
    struct mapping found;
    char chunk[4096], line[128];
} search;

static const char *read_field(const char *at, unsigned radix, uint64_t *value)
{
    at = at ? mp_parse_number(at, radix, value) : NULL;
    return at && *at ? at + 1 : at;
}

/* "START-END rw-s OFFSET MAJOR:MINOR INODE PATH". Returns whether the search is over. */
static bool read_line(const char *line)
{
    uint64_t start = 0, end = 0, offset = 0, major = 0, minor = 0, inode = 0;
    const char *rights = read_field(read_field(line, 16, &start), 16, &end);
    if (!rights || end <= search.address || mp_length(rights) < sizeof "rw-s")
        return false;
    const char *at = read_field(rights + sizeof "rw-s", 16, &offset);
    at = read_field(read_field(read_field(at, 16, &major), 16, &minor), 10, &inode);
    /* A System V segment has its id for an inode, on the device of anonymous memory. */
    uint64_t file = mp_mix(mp_mix(mp_mix(major + 1, minor), inode), at && mp_find(at, "/SYSV"));
    if (start <= search.address)
        search.found = (struct mapping){start, end, rights[3] == 's' ? (file | 1) + offset : 0, 0};
    return true;
}

static long search_mappings(void *unused)
{
    (void)unused;
    int fd = mp_sys_open("/proc/self/maps", O_RDONLY, 0);
    if (fd < 0)
        return fd;
    size_t length = 0;
    bool is_over = false;
    for (long size;
         !is_over && (size = mp_sys(SYS_read, fd, search.chunk, sizeof search.chunk)) > 0;) {
        for (long i = 0; i < size && !is_over; i++) {
            if (search.chunk[i] == '\n') {
                search.line[length] = '\0';
                is_over = read_line(search.line);
                length = 0;
            } else if (length < sizeof search.line - 1) {
                search.line[length++] = search.chunk[i];
            }
        }
    }
    mp_sys_close(fd);
    return 0;
}

static void remember(struct mapping mapping)
{
    for (size_t i = 0; i < REMEMBERED; i++)
        if (remembered[i].start < mapping.end && mapping.start < remembered[i].end)
            mp_store(&remembered[i].end, 0);
    struct mapping *place = &remembered[next_to_replace++ % REMEMBERED];
    mp_store(&place->end, 0);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    mp_store(&place->start, mapping.start);
    mp_store(&place->base, mapping.base);
    mp_store(&place->read_at, mapping.read_at);
    mp_store_release(&place->end, mapping.end);
}

/* All zeros if there is none. */
static struct mapping recall(uintptr_t address)
{
    for (const struct mapping *at = remembered; at < remembered + REMEMBERED; at++) {
        uintptr_t end = mp_load_acquire(&at->end);
        if (address >= end || address < mp_load(&at->start))
            continue;
        struct mapping copy = {mp_load(&at->start), end, mp_load(&at->base),
                               mp_load_acquire(&at->read_at)};
        if (mp_load(&at->end) == end)
            return copy;
    }
    return (struct mapping){0};
}

static MP_COLD struct mapping look_up(uintptr_t address, struct mapping known)
{
    uint64_t began = mp_now();
    if (spent > mp_ticks_of_ns(TIME_AT_START_NS) +
                    mp_excess(began, mp_state->start_tick) / TIME_PER_READING) {
        if (!known.end)
            mp_pass_limit(MP_LIMIT_SHARED_LOCKS);
        return known;
    }
    struct mp_aside aside;
    mp_step_aside(&aside);
    mp_lock_word(&mp_image.registry_lock);
    search.address = address;
    /* What cannot be found is not looked for again at each call. */
    search.found =
        (struct mapping){.start = address & -(uintptr_t)4096, .end = (address | 4095) + 1};
    if (mp_run_with_own_descriptors(search_mappings, NULL))
        mp_pass_limit(MP_LIMIT_SHARED_LOCKS);
    search.found.read_at = mp_now();
    remember(known = search.found);
    spent += known.read_at - began;
    mp_unlock_word(&mp_image.registry_lock);
    mp_step_back(&aside);
    return known;
}

uint64_t mp_shared_identity(uintptr_t address, uint64_t most_age)
{
    struct mapping mapping = recall(address);
    if (!mapping.end || (most_age != UINT64_MAX && mp_now() - mapping.read_at > most_age))
        mapping = look_up(address, mapping);
    return mapping.base ? mapping.base + (address - mapping.start) : 0;
}

void mp_restart_mapping_budget(void)
{
    /* A child that only reads the page needs no copy of it. */
    if (spent)
        spent = 0;
}
