#include "process/paths.h"

#include "base/sys.h"
#include "base/text.h"
#include "process/run.h"
#include "profile/live.h"
#include "runtime/settings.h"

enum { SECONDS_PER_DAY = 86400 };

static unsigned days_in_month(unsigned year, unsigned month)
{
    static const uint8_t days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month - 1] + (month == 2 && leap);
}

/* As 20261225-113005-042117, in UTC. gmtime() would allocate. */
static bool format_time(char *text, size_t size, uint64_t us)
{
    uint64_t seconds = us / 1000000, day = seconds / SECONDS_PER_DAY;
    unsigned year = 1970, month = 1, time = seconds % SECONDS_PER_DAY;
    while (day >= days_in_month(year, month)) {
        day -= days_in_month(year, month);
        year += month == 12;
        month = month % 12 + 1;
    }
    /* A leading 1, which is then left out, pads each with zeros. */
    char clock[8], fraction[8];
    mp_format(clock, sizeof clock, "%u",
              1000000 + time / 3600 * 10000 + time / 60 % 60 * 100 + time % 60);
    mp_format(fraction, sizeof fraction, "%lu", 1000000 + us % 1000000);
    return mp_format(text, size, "%lu-%s-%s", year * 10000 + month * 100 + day + 1, clock + 1,
                     fraction + 1);
}

static bool begin_absolute(char *path, const char *given)
{
    *path = '\0';
    return *given == '/' || mp_format(path, PATH_MAX, "%s/", mp_run.folder);
}

bool mp_dump_path(char *path, const char *program, const char *host, uint32_t pid)
{
    bool fits = begin_absolute(path, mp_settings.output);
    char *end = path;
    for (const char *at = mp_settings.output; *at && fits; at++) {
        end += mp_length(end);
        size_t room = PATH_MAX - (end - path);
        switch (*at == '%' && at[1] ? *++at : '\0') {
        case 'p':
            fits = mp_format(end, room, "%u", pid);
            break;
        case 'h':
            fits = mp_format(end, room, "%s", mp_base_name(host));
            break;
        case 'e':
            fits = mp_format(end, room, "%s", mp_base_name(program));
            break;
        case 'r':
            fits = mp_format(end, room, "%d", MP_MAX(mp_settings.rank, 0));
            break;
        case 't':
            fits = format_time(end, room, mp_run.started_us);
            break;
        case '%':
        case '\0':
            fits = mp_format(end, room, "%c", *at);
            break;
        default:
            fits = mp_format(end, room, "%%%c", *at);
        }
    }
    return fits;
}

bool mp_dump_path_has_pid(void)
{
    for (const char *at = mp_settings.output; *at; at++)
        if (*at == '%' && at[1] && *++at == 'p')
            return true;
    return false;
}

bool mp_state_folder(char *path)
{
    const char *folder = mp_settings.state_dir ? mp_settings.state_dir : "/dev/shm";
    if (!begin_absolute(path, folder))
        return false;
    size_t length = mp_length(path);
    return mp_format(path + length, PATH_MAX - length, "%s", folder);
}

static bool own_file_path(char *path, uint64_t number, const char *suffix)
{
    if (!mp_state_folder(path))
        return false;
    size_t length = mp_length(path);
    return mp_format(path + length, PATH_MAX - length, "/monitorprof-%ld-%lx%s",
                     mp_sys(SYS_geteuid, 0), number, suffix);
}

bool mp_state_path(char *path, uint64_t image)
{
    return own_file_path(path, image, ".state");
}

bool mp_shared_queues_path(char *path)
{
    return own_file_path(path, mp_run.id, MP_QUEUES_SUFFIX);
}

bool mp_unannounced_state_path(char *path, uint64_t run, uint64_t image)
{
    if (!mp_state_folder(path))
        return false;
    size_t length = mp_length(path);
    return mp_format(path + length, PATH_MAX - length, "/" MP_UNANNOUNCED_PREFIX "%lx.state", run,
                     image);
}

uint64_t mp_number_of_own_file(const char *name, const char *suffix)
{
    uint64_t user = 0, number = 0;
    const char *at = mp_after(name, "monitorprof-");
    at = at ? mp_parse_number(at, 10, &user) : NULL;
    at = at && *at == '-' ? mp_parse_number(at + 1, 16, &number) : NULL;
    return at && mp_equal(at, suffix) && (long)user == mp_sys(SYS_geteuid, 0) ? number : 0;
}
