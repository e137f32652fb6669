/* libiberty gives up on such names to spare the stack, so they get a stack that fits them. */
#include "elf/long_names.h"

#include <libiberty/demangle.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Back-references can double a name's length with every few bytes of the symbol. */
    LONGEST_NAME = 1 << 16,
    LONGEST_ON_OWN_STACK = 2048,
    LEAST_STACK = 8 << 20,
    STACK_PER_BYTE = 1024,
};

struct job {
    const char *symbol;
    int options;
    char *name;
    size_t length;
    jmp_buf too_long;
};

static void append(const char *text, size_t length, void *context)
{
    struct job *job = context;
    if (job->length + length >= LONGEST_NAME)
        longjmp(job->too_long, 1);
    *(char *)mempcpy(job->name + job->length, text, length) = '\0';
    job->length += length;
}

static void drop_arguments(struct demangle_component *part, struct demangle_component *dots)
{
    struct demangle_component **left = &part->u.s_binary.left, **right = &part->u.s_binary.right;
    switch (part->type) {
    case DEMANGLE_COMPONENT_TEMPLATE:
        *right = dots;
        drop_arguments(*left, dots);
        break;
    case DEMANGLE_COMPONENT_QUAL_NAME:
    case DEMANGLE_COMPONENT_LOCAL_NAME:
    case DEMANGLE_COMPONENT_TAGGED_NAME:
        drop_arguments(*left, dots);
        drop_arguments(*right, dots);
        break;
    case DEMANGLE_COMPONENT_THUNK:
    case DEMANGLE_COMPONENT_VIRTUAL_THUNK:
        drop_arguments(*left, dots);
        break;
    case DEMANGLE_COMPONENT_TYPED_NAME:
    case DEMANGLE_COMPONENT_CONST_THIS:
    case DEMANGLE_COMPONENT_VOLATILE_THIS:
    case DEMANGLE_COMPONENT_REFERENCE_THIS:
    case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS:
        *part = **left;
        drop_arguments(part, dots);
        break;
    default:
        break;
    }
}

static bool print(struct job *job, int options, struct demangle_component *tree)
{
    job->length = 0;
    if (setjmp(job->too_long))
        return false;
    return cplus_demangle_print_callback(options, tree, append, job);
}

static bool demangle(struct job *job, bool in_full)
{
    int options = (in_full ? job->options : job->options & ~DMGL_PARAMS) | DMGL_NO_RECURSE_LIMIT;
    void *memory = NULL;
    struct demangle_component dots,
        *tree = cplus_demangle_v3_components(job->symbol, options, &memory);
    if (tree && !in_full && cplus_demangle_fill_name(&dots, "...", strlen("...")))
        drop_arguments(tree, &dots);
    bool printed = tree && print(job, options, tree);
    free(memory);
    return printed;
}

static void *run(void *context)
{
    struct job *job = context;
    return demangle(job, true) || demangle(job, false) ? strdup(job->name) : NULL;
}

char *mp_demangle_long(const char *symbol, int options)
{
    struct job job = {.symbol = symbol, .options = options, .name = malloc(LONGEST_NAME)};
    size_t length = strlen(symbol);
    void *name = NULL;
    pthread_attr_t attributes;
    pthread_t thread;
    if (job.name && length <= LONGEST_ON_OWN_STACK) {
        name = run(&job);
    } else if (job.name && !pthread_attr_init(&attributes)) {
        if (!pthread_attr_setstacksize(&attributes, LEAST_STACK + length * STACK_PER_BYTE) &&
            !pthread_create(&thread, &attributes, run, &job))
            pthread_join(thread, &name);
        pthread_attr_destroy(&attributes);
    }
    free(job.name);
    return name;
}
