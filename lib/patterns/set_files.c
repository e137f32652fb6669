#include "patterns/set_files.h"

#include "base/guarded_open.h"
#include "base/sys.h"
#include "base/text.h"
#include "patterns/patterns.h"

bool mp_names_set_file(const char *setting)
{
    for (struct mp_pattern pattern; mp_patterns_next(&setting, &pattern);)
        if (pattern.file.length)
            return true;
    return false;
}

__attribute__((format(printf, 2, 3))) static void complain(struct mp_expansion *expansion,
                                                           const char *format, ...)
{
    if (*expansion->message)
        return;
    va_list arguments;
    va_start(arguments, format);
    mp_vformat(expansion->message, sizeof expansion->message, format, arguments);
    va_end(arguments);
    for (char *at = expansion->message; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = '?';
}

/* `end` is that of the patterns so far. Returns the new one. */
static char *append(struct mp_expansion *expansion, char *end, struct mp_span text)
{
    size_t room = sizeof expansion->patterns - (end - expansion->patterns);
    if (mp_format(end, room, "%s%.*s", end > expansion->patterns ? "," : "", (int)text.length,
                  text.at))
        return end + mp_length(end);
    *end = '\0';
    complain(expansion, "its files come to more than %d KiB of patterns",
             MP_LONGEST_EXPANSION / 1024);
    return end;
}

/* Returns why not, or NULL. A set decides what code is changed, so another user's is refused. */
static const char *read_set(struct mp_expansion *expansion)
{
    int fd = mp_open_guarded(expansion->path, O_RDONLY, 0, MP_REGULAR_FILE);
    if (fd < 0)
        return mp_error_text(fd);
    struct stat file = {0};
    mp_sys(SYS_fstat, fd, &file);
    long size = mp_sys(SYS_read, fd, expansion->text, MP_LARGEST_SET_FILE + 1);
    mp_sys_close(fd);
    if (!mp_is_trusted_owner(file.st_uid) || mp_is_open_to_others(&file))
        return "another user can write to it";
    if (size < 0 || size > MP_LARGEST_SET_FILE)
        return size < 0 ? mp_error_text(size) : "it is larger than 64 KiB";
    expansion->text[size] = '\0';
    if (mp_length(expansion->text) < (size_t)size)
        return "it has NUL bytes; save it as UTF-8";
    for (char *at = expansion->text; *at; at++)
        if (*at == '\r' && at[1] != '\n')
            *at = '\n';
    return NULL;
}

static unsigned line_of(const char *text, const char *place)
{
    unsigned line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

static char *append_file(struct mp_expansion *expansion, char *end)
{
    const char *reason = read_set(expansion);
    if (reason) {
        complain(expansion, "cannot use '%.*s': %s", 300, expansion->path, reason);
        return end;
    }
    const char *after_mark = mp_after(expansion->text, "\xef\xbb\xbf");
    const char *cursor = after_mark ? after_mark : expansion->text, *before = end;
    for (struct mp_pattern pattern; mp_patterns_next(&cursor, &pattern);) {
        if (pattern.fault)
            complain(expansion, "%.*s:%u: cannot use '%.*s': %s", 200, expansion->path,
                     line_of(expansion->text, pattern.text.at),
                     (int)MP_MIN(pattern.text.length, 60), pattern.text.at, pattern.fault);
        else
            end = append(expansion, end, pattern.text);
    }
    if (end == before)
        complain(expansion, "'%.*s' has no patterns", 300, expansion->path);
    return end;
}

void mp_expand_set_files(const char *setting, const char *folder, struct mp_expansion *expansion)
{
    char *end = expansion->patterns;
    *end = *expansion->message = '\0';
    for (struct mp_pattern pattern; mp_patterns_next(&setting, &pattern);) {
        struct mp_span file = pattern.file;
        if (!file.length || pattern.excludes) {
            end = append(expansion, end, pattern.text);
            continue;
        }
        bool is_relative = *file.at != '/' && *folder;
        mp_format(expansion->path, sizeof expansion->path, "%s%s%.*s", is_relative ? folder : "",
                  is_relative ? "/" : "", (int)file.length, file.at);
        end = append_file(expansion, end);
    }
}
