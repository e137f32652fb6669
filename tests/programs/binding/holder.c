/*
 * A library that holds the address of TARGET in every way that the loader can arrange. Its code
 * never names TARGET: the planner would see that, and insist on a patch.
 */
#include <stdio.h>

typedef void function(void);
function TARGET;

static void implementation(void)
{
}

#define IFUNC(name)                                                   \
    static __attribute__((used, noipa)) function *choose_##name(void) \
    {                                                                 \
        return implementation;                                        \
    }                                                                 \
    void name(void) __attribute__((ifunc("choose_" #name)))
IFUNC(chosen);
IFUNC(same_code);

static function *volatile variable = TARGET;
/* Packed relocations take an address and several bitmaps for this. */
static function *const constants[200] = {
    [0] = TARGET, [1] = TARGET, [63] = TARGET, [64] = TARGET, [126] = TARGET, [199] = TARGET};
static volatile struct __attribute__((packed, aligned(8))) {
    char tag[2];
    function *pointer;
} packed = {"x", TARGET};

/* A program that names these gets copies of them. */
function *table[3] = {NULL, TARGET, same_code};
function *const constant_table[2] = {NULL, TARGET};

#ifdef THREAD_MODEL
static __thread function *volatile per_thread __attribute__((tls_model(THREAD_MODEL))) = TARGET;
#endif

#ifdef IN_TEXT
#define TEXT(name) #name
#define TEXT_OF(name) TEXT(name)
extern function *const volatile in_text __attribute__((visibility("hidden")));
__asm__(".pushsection .rodata; .balign 8; in_text: .quad " TEXT_OF(TARGET) "; .popsection");
#endif

#ifdef RESOLVER
static function *volatile kept;

static __attribute__((used)) function *pick(void)
{
    return kept = variable;
}

__attribute__((visibility("hidden"), ifunc("pick"))) void picked(void);
#endif

static int calls;

void try_pointer(const char *way, function *pointer, function *expected)
{
    printf("%s: %s\n", way, pointer == expected ? "equal" : "different");
    pointer();
    calls++;
}

/* Returns how many calls there have been. */
int try_pointers(function *expected)
{
    try_pointer("variable", variable, expected);
    for (volatile int i = 0; i < 200; i++)
        if (constants[i])
            try_pointer("constant", constants[i], expected);
    try_pointer("packed", packed.pointer, expected);
    try_pointer("table", table[1], expected);
#ifdef THREAD_MODEL
    try_pointer("per thread", per_thread, expected);
#endif
#ifdef IN_TEXT
    try_pointer("in text", in_text, expected);
#endif
#ifdef RESOLVER
    picked();
    calls++;
    try_pointer("kept by a resolver", kept, expected);
#endif
    return calls;
}
