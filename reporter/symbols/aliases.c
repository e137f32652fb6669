#include "symbols/aliases.h"

#include "elf/names.h"

static const struct mp_range *next_alias(const mp_ranges *code, const struct mp_range *symbol)
{
    return symbol > code->items && symbol[-1].start == symbol->start ? symbol - 1 : NULL;
}

static bool are_kin(const char *name, const char *symbol)
{
    char *first = mp_sprintf("%.*s", (int)strcspn(name, "@"), name);
    char *second = mp_sprintf("%.*s", (int)strcspn(symbol, "@"), symbol);
    bool kin = mp_names_are_kin(first, second, false);
    free(first);
    free(second);
    return kin;
}

/* As __write and _IO_file_write, but not the mangled names of other languages. */
static bool is_reserved(const char *name)
{
    return name[0] == '_' &&
           (name[1] == '_' || (name[1] >= 'A' && name[1] <= 'Z' && !strchr("RZ", name[1])));
}

/* C libraries give a function many names, and among them a reserved or a versioned one. */
static bool has_reserved_name(const mp_ranges *code, const struct mp_range *symbol)
{
    for (; symbol; symbol = next_alias(code, symbol))
        if (is_reserved(symbol->value) || strchr(symbol->value, '@'))
            return true;
    return false;
}

bool mp_symbol_names(const mp_ranges *code, const struct mp_range *symbol,
                     const struct mp_source_frame *source)
{
    const char *own = source->linkage_name ? source->linkage_name : source->name;
    return !own || !next_alias(code, symbol) || has_reserved_name(code, symbol) ||
           are_kin(own, symbol->value);
}

const char *mp_folded_with(const mp_ranges *code, const struct mp_range *symbol,
                           const struct mp_named_frame *shown)
{
    if (has_reserved_name(code, symbol))
        return NULL;
    /* The best symbol is not the one shown, or else each other one is compared with it. */
    const struct mp_range *alias = next_alias(code, symbol);
    while (alias && are_kin(symbol->value, alias->value))
        alias = next_alias(code, alias);
    return !alias ? NULL : shown->symbol == symbol->value ? alias->value : symbol->value;
}
