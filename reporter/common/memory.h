/* Allocation that ends the command when memory runs out, growing arrays, and uthash to match. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

__attribute__((noreturn)) void mp_out_of_memory(void);

#define uthash_fatal(message) mp_out_of_memory()
#include <uthash.h>

/* There is a table for each function and each lock, and most have a few members. */
#undef HASH_INITIAL_NUM_BUCKETS
#undef HASH_INITIAL_NUM_BUCKETS_LOG2
#define HASH_INITIAL_NUM_BUCKETS 4U
#define HASH_INITIAL_NUM_BUCKETS_LOG2 2U

/* None of these returns NULL; the caller frees the result. mp_allocate() zeroes it. */
__attribute__((returns_nonnull)) void *mp_allocate(size_t count, size_t size);
__attribute__((returns_nonnull)) void *mp_reallocate(void *memory, size_t count, size_t size);
__attribute__((returns_nonnull)) char *mp_strdup(const char *text);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *mp_sprintf(const char *format, ...);
__attribute__((returns_nonnull, format(printf, 1, 0))) char *mp_vsprintf(const char *format,
                                                                         va_list arguments);

/* Adds to the end of `*text`, which may be NULL. */
__attribute__((format(printf, 2, 3))) void mp_append(char **text, const char *format, ...);

/* In a function that takes `format` and `...`: the formatted text, for the caller to free. */
#define MP_FORMATTED(format)                           \
    __extension__({                                    \
        va_list arguments_;                            \
        va_start(arguments_, format);                  \
        char *text_ = mp_vsprintf(format, arguments_); \
        va_end(arguments_);                            \
        text_;                                         \
    })

/* A growing array. All zeros is an empty one; release it with free(vector.items). */
#define MP_VECTOR(type)          \
    struct {                     \
        __typeof__(type) *items; \
        size_t count, capacity;  \
    }

static inline void *mp_make_room(void *items, size_t count, size_t *capacity, size_t size)
{
    if (!items || count == *capacity) {
        *capacity += *capacity / 2 + 4;
        items = mp_reallocate(items, *capacity, size);
    }
    memset((char *)items + count * size, 0, size);
    return items;
}

/* Appends a zeroed item and yields its address, which holds until the next push. */
#define MP_PUSH(vector)                                                                \
    ((vector).items = mp_make_room((vector).items, (vector).count, &(vector).capacity, \
                                   sizeof(__typeof__((vector).items[0]))),             \
     &(vector).items[(vector).count++])

/* Declares `item` as a pointer to each element of anything with `items` and `count`. */
#define MP_EACH(item, vector)                                   \
    for (__typeof__((vector).items + 0)(item) = (vector).items; \
         (item) && (item) < (vector).items + (vector).count; (item)++)

#define MP_SORT(vector, compare)                                                                 \
    ((vector).count                                                                              \
         ? qsort((vector).items, (vector).count, sizeof(__typeof__((vector).items[0])), compare) \
         : (void)0)

/* Empties a uthash table and frees its members, whose handle is `hh`. */
#define MP_FREE_TABLE(table)                        \
    do {                                            \
        __typeof__(table) member_ = (table), next_; \
        HASH_CLEAR(hh, table);                      \
        for (; member_; member_ = next_) {          \
            next_ = member_->hh.next;               \
            free(member_);                          \
        }                                           \
    } while (0)

/* -1, 0 or 1, for comparison functions. */
#define MP_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* A vector that owns its strings. */
typedef MP_VECTOR(char *) mp_strings;
bool mp_strings_have(const mp_strings *strings, const char *text);
void mp_strings_free(mp_strings *strings);
