#include "patterns/lock_rules.h"

#include "base/hash.h"
#include "base/text.h"
#include "patterns/patterns.h"

/* Decimal, or hexadecimal after 0x. Returns where it ends, or NULL. */
static const char *read_number(const char *text, uint64_t *value)
{
    const char *hex = text ? mp_after(text, "0x") : NULL;
    return text ? mp_parse_number(hex ? hex : text, hex ? 16 : 10, value) : NULL;
}

static bool is_number_up_to(const char *text, uint64_t most, uint8_t *value)
{
    uint64_t number = 0;
    text = read_number(text, &number);
    *value = (uint8_t)number;
    return text && !*text && number && number <= most;
}

static const char *parse_success(const char *value, struct mp_lock_rules *rules)
{
    static const char *const words[] = {
        [MP_SUCCESS_ZERO] = "0", [MP_SUCCESS_TRUE] = "true", [MP_SUCCESS_NEVER] = "never"};
    for (unsigned success = MP_SUCCESS_ZERO; success <= MP_SUCCESS_NEVER; success++)
        if (mp_equal_ignoring_case(value, words[success]))
            rules->success = success;
    return rules->success ? NULL : "ok= takes 0, true or never";
}

static const char *parse_group(const char *value, struct mp_lock_rules *rules)
{
    uint64_t offset = 0;
    const char *at = read_number(value, &offset);
    rules->group_offset = (uint16_t)offset;
    return at && *at == ':' && offset <= UINT16_MAX &&
                   is_number_up_to(at + 1, sizeof(uint64_t), &rules->group_size)
               ? NULL
               : "group= takes OFFSET:BYTES, with 1 to 8 bytes";
}

static const char *parse_namer(const char *value, struct mp_lock_rules *rules)
{
    const char *bracket = mp_find(value, "(");
    const char *end = bracket ? read_number(bracket + 1, &rules->namer_argument) : NULL;
    size_t length = bracket ? (size_t)(bracket - value) : mp_length(value);
    rules->namer_takes_two = bracket != NULL;
    return length && mp_format(rules->namer, sizeof rules->namer, "%.*s", (int)length, value) &&
                   (!bracket || (end && mp_equal(end, ")")))
               ? NULL
               : "namer= takes FUNCTION or FUNCTION(NUMBER)";
}

static const char *parse_rule(const char *key, const char *value, struct mp_lock_rules *rules)
{
    if (mp_equal_ignoring_case(key, "shared"))
        return is_number_up_to(value, MP_MOST_ARGUMENTS, &rules->shared_if)
                   ? NULL
                   : "shared= takes an argument's position from 1 to 6";
    if (mp_equal_ignoring_case(key, "tag"))
        return is_number_up_to(value, MP_LARGEST_TAG, &rules->tag_size)
                   ? NULL
                   : "tag= takes 1 to 64 bytes";
    if (mp_equal_ignoring_case(key, "name"))
        return *value && mp_format(rules->name, sizeof rules->name, "%s", value)
                   ? NULL
                   : "name= takes 1 to 63 characters";
    if (mp_equal_ignoring_case(key, "ok"))
        return parse_success(value, rules);
    if (mp_equal_ignoring_case(key, "group"))
        return parse_group(value, rules);
    if (mp_equal_ignoring_case(key, "namer"))
        return parse_namer(value, rules);
    if (mp_equal_ignoring_case(key, "slow") && !*value)
        rules->is_slow_path = 1;
    else if (mp_equal_ignoring_case(key, "omp") && !*value)
        rules->is_omp = 1;
    else
        return "a lock's rules are shared=, ok=, name=, group=, namer=, tag=, slow and omp";
    return NULL;
}

static const char *check(const struct mp_lock_rules *rules, enum mp_role role)
{
    if (!mp_role_takes_lock(role) && role != MP_ROLE_UNLOCK)
        return "only the roles that take or release a lock have rules";
    if (rules->shared_if && role != MP_ROLE_LOCK && role != MP_ROLE_TRYLOCK)
        return "shared= goes with @lock and @trylock";
    if (rules->is_slow_path && role != MP_ROLE_UNLOCK && !mp_role_waits_for_lock(role))
        return "slow does not go with a try";
    if ((rules->group_size || rules->tag_size) && !*rules->name)
        return "group= and tag= need a name=";
    return *rules->namer && !rules->group_size ? "namer= needs a group=" : NULL;
}

const char *mp_parse_lock_rules(struct mp_span text, enum mp_role role, struct mp_lock_rules *rules)
{
    mp_zero(rules, sizeof *rules);
    for (const char *at = text.length ? text.at : "", *end = at + text.length; at < end; at++) {
        const char *comma = mp_find_or_end(at, end, ','), *equals = mp_find_or_end(at, comma, '=');
        struct mp_span key = mp_trimmed(at, equals),
                       value = mp_trimmed(equals + (equals < comma), comma);
        char key_text[8], value_text[2 * MP_RULE_NAME_SIZE];
        mp_format(key_text, sizeof key_text, "%.*s", (int)key.length, key.at);
        mp_format(value_text, sizeof value_text, "%.*s", (int)value.length, value.at);
        const char *fault =
            key.length || value.length ? parse_rule(key_text, value_text, rules) : NULL;
        if (fault)
            return fault;
        at = comma;
    }
    rules->name_hash = mp_hash_text(rules->name);
    return check(rules, role);
}
