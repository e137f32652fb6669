#include "elf/names.h"

#include "elf/demangle.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

char *mp_plain_name(const char *qualified)
{
    static const char anonymous[] = "(anonymous namespace)::";
    char *plain = strdup(qualified), *to = plain;
    int depth = 0;
    for (const char *at = qualified; plain && *at; at++) {
        if (!strncmp(at, anonymous, strlen(anonymous))) {
            at += strlen(anonymous) - 1;
        } else if (!depth && !strncmp(at, "operator", strlen("operator"))) {
            size_t length = strlen("operator") + strspn(at + strlen("operator"), "<>=-");
            to = mempcpy(to, at, length);
            at += length - 1;
        } else if ((*at == '<' && at > qualified) || !strncmp(at, "[abi:", strlen("[abi:")) ||
                   (depth && *at == '[')) {
            /* Rust writes its arguments as f::<T>. */
            if (!depth++ && to - plain > 2 && to[-1] == ':')
                to -= 2;
        } else if (depth) {
            depth -= *at == ']' || (*at == '>' && at[-1] != '-');
        } else {
            *to++ = *at;
        }
    }
    if (plain)
        *to = '\0';
    return plain;
}

char *mp_signature(const char *symbol)
{
    char *signature = mp_demangle(symbol);
    char *clone = signature ? strstr(signature, " [clone ") : NULL;
    if (clone)
        *clone = '\0';
    return signature;
}

static char *identity_of(const char *symbol)
{
    char *signature = mp_signature(symbol);
    return signature ? signature : strndup(symbol, strcspn(symbol, "."));
}

bool mp_names_are_kin(const char *first, const char *second, bool exported)
{
    char *a = identity_of(first), *b = identity_of(second);
    /* Libraries make their aliases by adding to a name: write, __libc_write, fopen64. */
    bool kin = !a || !b || !strcmp(a, b) ||
               ((exported || *a == '_' || *b == '_') &&
                (strstr(a, b + strspn(b, "_")) || strstr(b, a + strspn(a, "_"))));
    free(a);
    free(b);
    return kin;
}

static bool is_identifier(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

struct mp_span mp_name_hint(struct mp_span name)
{
    static const char abbreviated[] = "std allocator basic_string basic_istream basic_ostream "
                                      "basic_iostream non-virtual covariant return thunk to TLS "
                                      "init wrapper function for transaction clone "
                                      "lambda unnamed type anonymous namespace closure shim vtable "
                                      "void bool char short unsigned __int128 long float double "
                                      "wchar_t const volatile true false dyn mut str "
                                      "i16 i32 i64 i128 isize i8 u16 u32 u64 u128 usize u8 f32 f64";
    struct mp_span hint = {name.at, 0};
    if (memmem(name.at, name.length, "operator", strlen("operator")))
        return hint;
    for (size_t i = 0; i < name.length && !strchr("(<[{", name.at[i]); i++) {
        size_t start = i;
        while (i < name.length && is_identifier(name.at[i]))
            i++;
        if (i == start)
            continue;
        if (!memmem(abbreviated, strlen(abbreviated), name.at + start, i - start))
            hint = (struct mp_span){name.at + start, i - start};
        i--;
    }
    return hint;
}

bool mp_name_is_literal(struct mp_span name)
{
    for (size_t i = 0; i < name.length; i++)
        if (!is_identifier(name.at[i]) && !strchr(":.$", name.at[i]))
            return false;
    return true;
}

/* The last suffix that is no number, from its dot: .cold in f.isra.0.cold.1. It may be empty. */
static struct mp_span last_suffix(const char *name)
{
    const char *end = name + strlen(name);
    for (const char *dot; (dot = memrchr(name, '.', end - name)); end = dot)
        /* Rust's older mangling writes :: as two dots. */
        if (!isdigit((unsigned char)dot[1]))
            return (struct mp_span){dot, dot > name && dot[-1] != '.' ? end - dot : 0};
    return (struct mp_span){name, 0};
}

static bool is_among(struct mp_span suffix, const char *list)
{
    for (const char *at = list; suffix.length && at; at = strchr(at + 1, '.'))
        if (!strncmp(at, suffix.at, suffix.length) && strchr(".", at[suffix.length]))
            return true;
    return false;
}

bool mp_name_is_a_resolver(const char *name)
{
    return is_among(last_suffix(name), ".resolver");
}

bool mp_is_named_as_part(const char *name, const char *relative)
{
    static const char clones[] = ".part.constprop.isra.lto_priv.localalias.clone.llvm.specialized"
                                 ".__uniq.argprom.argelim.memprof";
    struct mp_span suffix = last_suffix(name);
    size_t stem = suffix.at - name;
    return is_among(suffix, ".cold.warm.__part.eh") ||
           (suffix.length && !is_among(suffix, clones) && relative &&
            !strncmp(name, relative, stem) && strchr(".", relative[stem]));
}
