#include "runtime/warn.h"

#include "base/sys.h"
#include "base/text.h"
#include "profile/dump_file.h"
#include "runtime/settings.h"

#include <sys/stat.h>
#include <unistd.h>

static struct stat stderr_at_start;

void mp_warnings_start(void)
{
    mp_sys(SYS_fstat, STDERR_FILENO, &stderr_at_start);
}

void mp_warn(const char *format, ...)
{
    struct stat now = {0};
    /* Nobody who attaches is watching it, and it may be a service's log. */
    if (mp_settings.attached || mp_sys(SYS_fstat, STDERR_FILENO, &now) ||
        now.st_dev != stderr_at_start.st_dev || now.st_ino != stderr_at_start.st_ino)
        return;
    char line[512] = "monitorprof: ";
    size_t length = mp_length(line);
    va_list arguments;
    va_start(arguments, format);
    mp_vformat(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    /* A path or value must not break the line or steer the terminal. */
    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ' || line[length] == 0x7f)
            line[length] = '?';
    line[length++] = '\n';
    mp_write_quietly(STDERR_FILENO, line, length);
}
