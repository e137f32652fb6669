#include "process/run.h"

#include "base/hash.h"
#include "base/sys.h"
#include "base/text.h"
#include "runtime/context.h"
#include "runtime/settings.h"

#include <sys/random.h>

#define VARIABLE "MONITORPROF_RUN"

struct mp_run mp_run;

/* The second is that of the program's own environment, which outlasts the run that set it. */
static uint32_t output_hash, first_output_hash;
/* NAME=ID:STARTED:OUTPUT_HASHES:WARNED:SECRET:SECRET:STEERING:FOLDER */
char mp_run_variable[PATH_MAX + 128];
static char *steering_digit;

uint64_t mp_random_id(void)
{
    uint64_t id = 0;
    if (mp_sys(SYS_getrandom, &id, sizeof id, GRND_NONBLOCK) != sizeof id)
        id = mp_sys_clock_ns(CLOCK_REALTIME) * 4194319 + mp_sys(SYS_getpid, 0);
    return id | UINT64_C(1) << 63;
}

static bool inherit(const char *value)
{
    uint64_t fields[7];
    for (size_t i = 0; i < MP_COUNT(fields); i++) {
        value = value ? mp_parse_number(value, 16, &fields[i]) : NULL;
        if (!value || *value++ != ':')
            return false;
    }
    bool is_for_output = (uint32_t)fields[2] == output_hash ||
                         (fields[6] == MP_DETACHED && fields[2] >> 32 == output_hash);
    if (!fields[0] || !is_for_output || fields[6] > MP_DETACHED)
        return false;
    mp_run.id = fields[0];
    mp_run.started_us = fields[1];
    mp_run.warned = fields[3];
    mp_run.secret[0] = fields[4];
    mp_run.secret[1] = fields[5];
    mp_run.steering = fields[6];
    return mp_format(mp_run.folder, sizeof mp_run.folder, "%s", value);
}

static void hash_output(char *const *environment)
{
    const char *output = mp_environment_value(environment, "MONITORPROF_OUTPUT");
    output_hash = mp_hash_text(output ? output : "");
}

void mp_run_join(char *const *environment)
{
    hash_output(environment);
    mp_run.steering = MP_NOT_STEERED;
    mp_run.inherited = true;
    mp_run.warned = false;
    mp_format(mp_run.folder, sizeof mp_run.folder, "/");
    mp_run_update_variable();
}

void mp_run_start(char *const *environment)
{
    hash_output(environment);
    first_output_hash = output_hash;
    mp_run.inherited = inherit(mp_environment_value(environment, VARIABLE));
    if (!mp_run.inherited) {
        mp_run.id = mp_random_id();
        mp_run.secret[0] = mp_random_id();
        mp_run.secret[1] = mp_random_id();
        mp_run.started_us = mp_sys_clock_ns(CLOCK_REALTIME) / 1000;
        if (mp_sys(SYS_getcwd, mp_run.folder, sizeof mp_run.folder) <= 0)
            mp_format(mp_run.folder, sizeof mp_run.folder, ".");
    }
    mp_run_update_variable();
}

void mp_run_update_variable(void)
{
    uint64_t earlier = first_output_hash == output_hash ? 0 : first_output_hash;
    mp_format(mp_run_variable, sizeof mp_run_variable, VARIABLE "=%lx:%lx:%lx:%d:%lx:%lx:%d:%s",
              mp_run.id, mp_run.started_us, earlier << 32 | output_hash, mp_run.warned,
              mp_run.secret[0], mp_run.secret[1], mp_run.steering, mp_run.folder);
    steering_digit = mp_run_variable + mp_length(mp_run_variable) - mp_length(mp_run.folder) - 2;
}

/* In place, since other threads may be starting programs with the variable. */
void mp_run_pass_on_steering(void)
{
    bool paused = mp_load(&mp_state->paused);
    enum mp_steering steering = mp_run.steering;
    if (steering == MP_DETACHED || mp_load(&mp_state->ending) == MP_ENDING_DETACH)
        steering = MP_DETACHED;
    else if (mp_state != &mp_blank_state && (steering || paused != mp_settings.paused))
        steering = paused ? MP_STOPPED : MP_STARTED;
    if (mp_load(steering_digit) == '0' + (char)steering)
        return;
    mp_run.steering = steering;
    mp_store(steering_digit, (char)('0' + steering));
}
