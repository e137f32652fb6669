#include "process/environment.h"

#include "base/sys.h"
#include "base/text.h"
#include "process/run.h"
#include "runtime/registry.h"
#include "runtime/settings.h"

#include <unistd.h>

#define PRELOAD "LD_PRELOAD"

/* The second preload has the process's own libraries behind ours. */
enum { RUN, PRELOAD_ALONE, PRELOAD_JOINED, FIRST_SETTING };

static char preload_alone[PATH_MAX + sizeof PRELOAD], preload_joined[2 * PATH_MAX];
static char *added[MP_MOST_ADDED_VARIABLES] = {mp_run_variable, preload_alone, preload_joined};

void mp_pass_on_settings(char *const *settings)
{
    const char *library = mp_settings.library ? mp_settings.library : "";
    const char *others = mp_environment_value(environ, PRELOAD);
    mp_format(preload_alone, sizeof preload_alone, PRELOAD "=%s", library);
    mp_format(preload_joined, sizeof preload_joined, "%s:%s", preload_alone, others ? others : "");
    for (size_t i = FIRST_SETTING; i < MP_COUNT(added); i++)
        added[i] = *settings ? *settings++ : NULL;
}

static bool have_same_name(const char *a, const char *b)
{
    for (; *a == *b && *a; a++, b++)
        if (*a == '=')
            return true;
    return false;
}

static char *entry_like(char *const *environment, const char *like)
{
    for (; like && environment && *environment; environment++)
        if (have_same_name(*environment, like))
            return *environment;
    return NULL;
}

/* Where the loader cannot open it, it would say so on the program's stderr. */
static bool can_preload(void)
{
    return mp_settings.library && !mp_find(mp_settings.library, " ") &&
           !mp_sys(SYS_faccessat, AT_FDCWD, mp_settings.library, R_OK);
}

/* A bit for each entry of `added` that the environment needs. */
static uint32_t choose_additions(char *const *environment)
{
    const char *preload = mp_environment_value(environment, PRELOAD);
    bool has_preload = preload && mp_find(preload, "measure");
    if (!*mp_run_variable || (!has_preload && !mp_settings.attached))
        return 0;
    mp_run_pass_on_steering();
    const char *present = entry_like(environment, mp_run_variable);
    if (!mp_settings.attached || mp_run.steering == MP_DETACHED)
        return !has_preload || (present && mp_equal(present, mp_run_variable)) ? 0 : 1 << RUN;
    uint32_t chosen = 1 << RUN | -(1U << FIRST_SETTING);
    if (has_preload)
        return present == mp_run_variable ? 0 : chosen;
    if (can_preload() && (!preload || !*preload))
        return chosen | 1 << PRELOAD_ALONE;
    if (can_preload() && mp_equal(preload, preload_joined + mp_length(preload_alone) + 1))
        return chosen | 1 << PRELOAD_JOINED;
    if (mp_settings.library)
        mp_note("attached", "some programs that it executed are not measured: they had a preload "
                            "of their own, or could not open measure.so");
    return 0;
}

size_t mp_child_environment_size(char *const *environment)
{
    if (!choose_additions(environment))
        return 0;
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count + MP_COUNT(added) + 1;
}

char **mp_child_environment(char *const *environment, char **copy)
{
    uint32_t chosen = choose_additions(environment);
    size_t count = 0;
    for (; environment && environment[count]; count++)
        copy[count] = environment[count];
    for (size_t i = 0; i < MP_COUNT(added); i++) {
        if (!added[i] || !(chosen >> i & 1))
            continue;
        size_t place = 0;
        while (place < count && !have_same_name(copy[place], added[i]))
            place++;
        copy[place] = added[i];
        count += place == count;
    }
    copy[count] = NULL;
    return copy;
}

int mp_added_variable(const char *entry)
{
    for (int i = 0; entry && i < MP_MOST_ADDED_VARIABLES; i++)
        if (entry == added[i])
            return i;
    return -1;
}

bool mp_has_added_variable(char *const *environment)
{
    return entry_like(environment, mp_run_variable) == mp_run_variable;
}

void mp_find_displaced(char *const *environment, char *displaced[MP_MOST_ADDED_VARIABLES])
{
    for (size_t i = 0; i < MP_COUNT(added); i++)
        displaced[i] = entry_like(environment, added[i]);
}
