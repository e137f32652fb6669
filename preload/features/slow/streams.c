#include "features/slow/streams.h"

#include "base/hash.h"
#include "base/text.h"
#include "runtime/clock.h"

enum { STREAM_ARGUMENT = 3, WITNESS_BITS = 7, TAG_BITS = 10, TAG_MASK = (1 << TAG_BITS) - 1 };

#define MAGIC_MASK 0xffff0000U
#define MAGIC 0xfbad0000U
#define LOCKED_BY_CALLER 0x8000U

/* glibc's _IO_lock_t. The owner is a pthread_t. */
struct stream_lock {
    int word, count;
    uintptr_t owner;
};

/*
 * By a thread's hash: when another first saw it own a stream, since it last found one taken. The
 * low bits are more of the hash, or a waiter that shares its owner's place would take it for its
 * own.
 */
static uint64_t seen_owning[1 << WITNESS_BITS];

/* 0 if it was not. */
static uint64_t when_seen_owning(uintptr_t thread)
{
    uint64_t hash = mp_hash_word(thread, WITNESS_BITS + TAG_BITS);
    uint64_t seen = mp_load(&seen_owning[hash >> TAG_BITS]);
    return (seen ^ hash) & TAG_MASK ? 0 : seen & ~(uint64_t)TAG_MASK;
}

static void set_seen_owning(uintptr_t thread, uint64_t when)
{
    uint64_t hash = mp_hash_word(thread, WITNESS_BITS + TAG_BITS);
    mp_store(&seen_owning[hash >> TAG_BITS], (when & ~(uint64_t)TAG_MASK) | (hash & TAG_MASK));
}

bool mp_is_of_glibc(const struct mp_function *function)
{
    mp_ref object = mp_load_acquire(&function->object);
    return object && (mp_equal(mp_at(object), "libc.so.6") || mp_after(mp_at(object), "libc-2."));
}

static MP_COLD enum mp_stream_use use_of(const struct mp_function *function)
{
    if (!function->name || !mp_is_of_glibc(function) || function->role != MP_ROLE_SIZED ||
        function->argument * function->factor != 2 * 3)
        return MP_STREAM_NONE;
    const char *name = mp_at(function->name), *public = mp_after(name, "_IO_");
    name = public ? public : name;
    return mp_equal(name, "fread")    ? MP_STREAM_READ
           : mp_equal(name, "fwrite") ? MP_STREAM_WRITE
                                      : MP_STREAM_NONE;
}

static uintptr_t owner_of(const FILE *stream)
{
    unsigned flags = mp_load(&stream->_flags);
    const struct stream_lock *lock = (const struct stream_lock *)stream->_lock;
    if ((flags & (MAGIC_MASK | LOCKED_BY_CALLER)) != MAGIC || !lock)
        return 0;
    return mp_load(&lock->owner);
}

const FILE *mp_look_at_stream(struct mp_function *function, uint64_t bytes,
                              const uint64_t *arguments)
{
    if (mp_unlikely(function->stream_use == MP_STREAM_UNDECIDED))
        function->stream_use = use_of(function);
    if (function->stream_use == MP_STREAM_NONE)
        return NULL;
    if (mp_thread_is_registered())
        mp_self.thread->slow.taken_stream = 0;
    /* With no bytes, or a product that wraps to none, glibc never touches the stream. */
    const FILE *stream = (const FILE *)arguments[STREAM_ARGUMENT];
    return bytes && bytes != UINT64_MAX && stream && owner_of(stream) ? stream : NULL;
}

void mp_note_taken_stream(const FILE *stream)
{
    uintptr_t owner = mp_thread_is_registered() ? owner_of(stream) : 0;
    if (!owner || owner == mp_self.thread->id)
        return;
    struct mp_thread *thread = mp_self.thread;
    if (when_seen_owning(thread->id))
        set_seen_owning(thread->id, 0);
    if (!when_seen_owning(owner))
        set_seen_owning(owner, mp_now());
    thread->slow.taken_at = thread->ring_head;
    thread->slow.taken_stream = (uintptr_t)stream;
}

bool mp_found_stream_taken(const struct mp_thread *thread, const struct mp_function *function)
{
    return function->stream_use > MP_STREAM_NONE && thread->slow.taken_stream &&
           thread->slow.taken_at + 1 == thread->ring_head;
}

/* After a call that has emptied or filled the buffer, no more than its own bytes of it are used. */
static bool stayed_in_buffer(const FILE *stream, enum mp_stream_use use, uint64_t bytes)
{
    bool reads = use == MP_STREAM_READ;
    uintptr_t from = (uintptr_t)mp_load(reads ? &stream->_IO_read_base : &stream->_IO_write_base);
    uintptr_t to = (uintptr_t)mp_load(reads ? &stream->_IO_read_ptr : &stream->_IO_write_ptr);
    return from && to > from && to - from > bytes;
}

bool mp_slept_on_stream(const struct mp_thread *thread, const struct mp_function *function,
                        const struct mp_record *call, uint64_t most_blocks)
{
    uint64_t seen = when_seen_owning(thread->id);
    if (seen && seen < call->start + call->duration / 2)
        return false;
    /* The lock comes before the I/O, so a single sleep was on the lock. */
    return most_blocks == 1 || stayed_in_buffer((const FILE *)thread->slow.taken_stream,
                                                function->stream_use, call->argument);
}
