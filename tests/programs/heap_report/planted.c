/*
 * Heaps with known answers: planted SHAPE NUMBER. Each ends by printing, without allocating, the
 * bytes and blocks that it allocated, its peak, and the bytes that it still holds.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define OWN __attribute__((noipa))
enum { SLOTS = 1 << 18, THREADS = 4, KIB = 1024, MIB = 1 << 20 };

static struct slot {
    void *block;
    size_t size;
} slots[SLOTS];
static size_t bytes, blocks, peak, live;
static pthread_mutex_t books = PTHREAD_MUTEX_INITIALIZER;

static void put(size_t slot, void *block, size_t size)
{
    slots[slot] = (struct slot){block, size};
    bytes += size;
    blocks++;
    live += size;
    peak = live > peak ? live : peak;
}

static void drop(size_t slot)
{
    free(slots[slot].block);
    live -= slots[slot].size;
    slots[slot] = (struct slot){0};
}

static void say(const char *text)
{
    if (write(STDOUT_FILENO, text, strlen(text)) < 0)
        exit(1);
}

static int hear(void)
{
    char byte;
    return read(STDIN_FILENO, &byte, 1) == 1;
}

OWN static void load_rows(size_t from, size_t to, size_t size)
{
    for (size_t slot = from; slot < to; slot++)
        put(slot, memset(malloc(size), 1, size), size);
}

OWN static void remember(size_t slot, size_t size)
{
    put(slot, malloc(size), size);
}

OWN static void format_row(void)
{
    put(SLOTS - 1, malloc(48), 48);
    drop(SLOTS - 1);
}

static void shop(size_t temporaries)
{
    load_rows(0, 1000, 100000);
    for (size_t slot = 0; slot < 1000; slot++)
        drop(slot);
    for (size_t slot = 0; slot < 2000; slot++)
        remember(slot, 4000);
    for (size_t i = 0; i < temporaries; i++)
        format_row();
}

static void churn_in(size_t kept, size_t steps, size_t (*size_of)(unsigned *), unsigned seed)
{
    for (size_t i = 0; i < steps; i++) {
        size_t slot = rand_r(&seed) % kept, size = size_of(&seed);
        pthread_mutex_lock(&books);
        drop(slot);
        remember(slot, size);
        pthread_mutex_unlock(&books);
    }
}

static size_t even_size(unsigned *seed)
{
    return 200 + rand_r(seed) % 100;
}

static size_t any_size(unsigned *seed)
{
    unsigned bits = rand_r(seed) % 100 ? rand_r(seed) % 10 : 10 + rand_r(seed) % 10;
    return rand_r(seed) % (2U << bits);
}

static void churn(size_t steps)
{
    churn_in(40000, steps, even_size, 1);
}

static void mixed(size_t steps)
{
    churn_in(10000, steps, any_size, 1);
}

static void tiny(size_t steps)
{
    churn_in(5, steps, even_size, 1);
}

static void growth(size_t count)
{
    for (size_t slot = 0; slot < count; slot++)
        remember(slot, 100);
}

/* The higher peak is the less certain. */
static void rivals(size_t count)
{
    remember(0, count * 980);
    usleep(10000);
    drop(0);
    usleep(10000);
    for (size_t slot = 0; slot < count; slot++)
        remember(slot, 1000);
}

static void *worker(void *steps)
{
    churn_in(20000, (size_t)steps, even_size, gettid());
    return NULL;
}

/* The few hundred bytes that libc allocates for a thread are not in the books. */
static void threads(size_t steps)
{
    pthread_t ids[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&ids[i], NULL, worker, (void *)(steps / THREADS));
    for (int i = 0; i < THREADS; i++)
        pthread_join(ids[i], NULL);
}

static size_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* By the clock, so that it grows evenly on a busy machine too. */
static void service(size_t ms)
{
    size_t start = now_ms();
    load_rows(SLOTS - 100, SLOTS - 1, 100 * KIB);
    for (size_t slot = 0; slot < ms; usleep(1000))
        for (; slot < now_ms() - start && slot < ms; slot++)
            remember(slot, 16 * KIB);
}

static void fragments(size_t count)
{
    load_rows(0, count, 1000);
    for (size_t slot = 0; slot < count; slot++)
        if (slot % 20 != 19)
            drop(slot);
    /* It goes on, so this is no tidying up before the end. */
    for (int i = 0; i < 20; i++) {
        usleep(10000);
        remember(count + i, 100);
    }
}

static void killed(size_t mib)
{
    remember(SLOTS - 1, 2 * MIB);
    load_rows(0, mib * 16, 64 * KIB);
    say("full\n");
    hear();
}

/* Adds to its heap whenever it reads a byte. */
static void stepwise(size_t mib)
{
    load_rows(0, 1, mib * MIB);
    say("ready\n");
    for (size_t slot = 1; hear(); slot++) {
        remember(slot, MIB);
        say("grown\n");
    }
}

OWN static void map_file(size_t mib)
{
    remember(0, 1000);
    if (mmap(NULL, mib * MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
        exit(1);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(size_t number);
    } shapes[] = {{"shop", shop},         {"churn", churn},         {"mixed", mixed},
                  {"tiny", tiny},         {"growth", growth},       {"threads", threads},
                  {"service", service},   {"fragments", fragments}, {"killed", killed},
                  {"stepwise", stepwise}, {"map", map_file},        {"rivals", rivals}};
    for (size_t i = 0; argc == 3 && i < sizeof shapes / sizeof *shapes; i++) {
        if (strcmp(argv[1], shapes[i].name) != 0)
            continue;
        shapes[i].run(strtoul(argv[2], NULL, 10));
        char line[100];
        snprintf(line, sizeof line, "%zu %zu %zu %zu\n", bytes, blocks, peak, live);
        say(line);
        return 0;
    }
    return 2;
}
