/* Says which function each record is, in terms that outlast a rebuild. */
#include "dump/identities.h"

#include "base/text.h"
#include "dump/record_fields.h"

/* Where the address starts in a source such as "util.c 0x1298", or NULL. */
static const char *address_in(const char *source)
{
    const char *blank = strrchr(source, ' '), *word = blank ? blank + 1 : source;
    const char *digits = mp_after(word, "0x");
    return digits && !digits[strspn(digits, "0123456789abcdef")] ? word : NULL;
}

struct placed {
    struct mp_dump_function *function;
    char *family; /* all but the address */
    uint64_t address;
};

static int compare_placed(const void *left, const void *right)
{
    const struct placed *a = left, *b = right;
    int order = strcmp(a->family, b->family);
    return order ? order : MP_COMPARE(a->address, b->address);
}

static const char *keep(struct mp_parser *parser, char *text)
{
    const char *kept = mp_parser_keep(parser, text, false);
    free(text);
    return kept;
}

/* Any edit moves addresses, but their order is that of the link. */
static void number_namesakes(struct mp_parser *parser)
{
    MP_VECTOR(struct placed) all = {0};
    for (struct mp_dump_function *each = parser->section.functions; each; each = each->next) {
        const char *address = address_in(each->source);
        if (address)
            *MP_PUSH(all) = (struct placed){each,
                                            mp_sprintf("%s\n%s\n%s\n%.*s", each->name, each->object,
                                                       each->folder, (int)(address - each->source),
                                                       each->source),
                                            strtoull(address, NULL, 16)};
    }
    MP_SORT(all, compare_placed);
    for (size_t first = 0, end = 0; first < all.count; first = end) {
        while (end < all.count && !strcmp(all.items[first].family, all.items[end].family))
            end++;
        for (size_t i = first; i < end; i++) {
            struct mp_dump_function *function = all.items[i].function;
            int length = (int)(address_in(function->source) - function->source);
            function->source = keep(parser, mp_sprintf("%.*s#%zu/%zu", length, function->source,
                                                       i - first + 1, end - first));
        }
    }
    MP_EACH (each, all)
        free(each->family);
    free(all.items);
}

void mp_identify_functions(struct mp_parser *parser)
{
    number_namesakes(parser);
    for (struct mp_dump_function *each = parser->section.functions; each; each = each->next)
        each->identity = keep(parser, mp_sprintf("%s\n%s\n%s\n%s", each->name, each->object,
                                                 each->folder, each->source));
}
