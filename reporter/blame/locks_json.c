#include "blame/json_parts.h"
#include "blame/views.h"

#include <math.h>

static void add_net_hold(json_object *object, const struct mp_lock_use *use)
{
    struct mp_net net = mp_lock_net_hold(use);
    mp_json_number(object, "net_hold_ns", net.ns);
    mp_json_number(object, "net_hold_uncertainty_ns", net.error_ns);
    mp_json_number(object, "net_hold_p99_uncertainty_ns",
                   mp_lock_hold_percentile(use, 99).error_ns);
    if (use->hold_probes.uncalibrated)
        mp_json_string(object, "net_hold", NULL);
    else
        mp_json_distribution(object, "net_hold", &use->net_hold);
}

static void add_count(json_object *object, const char *key, double count, bool is_known)
{
    if (is_known)
        mp_json_count(object, key, mp_round_count(count));
    else
        mp_json_string(object, key, NULL);
}

static void add_waiting(json_object *object, const struct mp_tracked_lock *lock,
                        const struct mp_lock_use *use)
{
    mp_json_count(object, "still_waiting", use->still_waiting);
    mp_json_number(object, "wait_ns", lock->releases_unseen ? NAN : mp_lock_wait_ns(use));
    mp_json_distribution(object, "wait", &use->wait);
    if (lock->releases_unseen || use->slow.count) {
        mp_json_count(object, "slow_acquisitions", mp_round_count(use->slow.weight));
        mp_json_number(object, "slow_ns", use->slow.sum);
    }
}

static void add_use(json_object *object, const struct mp_tracked_lock *lock,
                    const struct mp_lock_use *use)
{
    add_count(object, "acquisitions", use->acquisitions, !lock->only_waits);
    add_count(object, "contended", (double)use->contended, !lock->releases_unseen);
    mp_json_count(object, "failed", mp_round_count(use->failed));
    add_waiting(object, lock, use);
    mp_json_number(object, "hold_ns", mp_lock_hold_ns(use));
    mp_json_bool(object, "acquisitions_estimated", use->acquisitions_estimated);
    mp_json_bool(object, "hold_estimated", use->hold_estimated);
    mp_json_distribution(object, "acquire", &use->acquire);
    mp_json_distribution(object, "hold", &use->hold);
    add_net_hold(object, use);
}

static json_object *add_site(json_object *list, const struct mp_lock_site *site)
{
    json_object *object = mp_json_object(list, NULL);
    mp_json_site(object, site->stack);
    mp_json_bool(object, "shared", site->shared);
    return object;
}

static void add_origins(json_object *site, const struct mp_lock_origins *origins, const char *key,
                        double ns)
{
    json_object *list = origins->lines.count ? mp_json_array(site, "origins") : NULL;
    MP_EACH (origin, origins->lines) {
        json_object *object = mp_json_object(list, NULL);
        mp_json_site(object, origin->line);
        mp_json_number(object, key, mp_lock_origin_ns(origins, origin, ns));
        mp_json_bool(object, "estimated", true);
    }
}

static void add_sites(json_object *object, const struct mp_tracked_lock *lock)
{
    json_object *waiters = mp_json_array(object, "waiters");
    MP_EACH (site, lock->waiters) {
        json_object *waiter = add_site(waiters, *site);
        add_waiting(waiter, lock, &(*site)->use);
        add_origins(waiter, &(*site)->waited_from, "wait_ns", (*site)->use.wait.sum);
        mp_json_pack_last(waiters);
    }
    json_object *holders = mp_json_array(object, "holders");
    MP_EACH (site, lock->holders) {
        json_object *holder = add_site(holders, *site);
        mp_json_number(holder, "caused_wait_ns", (*site)->caused_wait_ns);
        mp_json_count(holder, "blocking_holds", (*site)->blocking_holds);
        add_count(holder, "acquisitions", (*site)->use.acquisitions, !lock->only_waits);
        mp_json_number(holder, "hold_ns", mp_lock_hold_ns(&(*site)->use));
        mp_json_distribution(holder, "hold", &(*site)->use.hold);
        add_net_hold(holder, &(*site)->use);
        mp_json_bool(holder, "hold_estimated", (*site)->use.hold_estimated);
        if (mp_why_no_holds(*site))
            mp_json_string(holder, "reason", mp_why_no_holds(*site));
        add_origins(holder, &(*site)->held_from, "caused_wait_ns", (*site)->caused_wait_ns);
        mp_json_pack_last(holders);
    }
}

static void add_lock(json_object *list, const struct mp_tracked_lock *lock)
{
    json_object *object = mp_json_object(list, NULL);
    mp_json_string(object, "name", lock->name);
    mp_json_string(object, "kind", lock->kind);
    mp_json_number(object, "pid", lock->pid ? (double)lock->pid : NAN);
    mp_json_address(object, "address", lock->address);
    mp_json_string(object, lock->initialised ? "initialised_in" : "first_used_in",
                   lock->origin ? lock->origin->key : NULL);
    mp_json_number(object, "instances",
                   lock->overflow || lock->is_group ? NAN : (double)lock->instances);
    mp_json_bool(object, "partial", lock->partial);
    if (lock->understated)
        mp_json_bool(object, "hold_understated", true);
    mp_json_bool(object, "between_processes", lock->is_shared && !lock->pid);
    mp_json_number(object, "critical_ns", mp_lock_critical_ns(lock));
    mp_json_bool(object, "critical_path", mp_lock_has_path(lock));
    mp_json_number(object, "busy", mp_lock_busy(lock));
    mp_json_bool(object, "busy_at_most", mp_lock_holds_overlap(lock));
    mp_json_number(object, "recorded_ns", lock->recorded_ns);
    if (mp_why_figures_lack(lock))
        mp_json_string(object, "reason", mp_why_figures_lack(lock));
    add_use(object, lock, &lock->all);
    if (!strcmp(lock->kind, "rwlock") || lock->readers.acquire.count) {
        add_use(mp_json_object(object, "readers"), lock, &lock->readers);
        add_use(mp_json_object(object, "writers"), lock, &lock->writers);
    }
    add_sites(object, lock);
}

static void add_wait(json_object *list, const struct mp_wait *wait)
{
    json_object *object = mp_json_object(list, NULL);
    mp_json_string(object, "function", wait->function);
    mp_json_site(object, wait->stack);
    mp_json_string(object, "on", wait->on);
    mp_json_bool(object, "for_lock", wait->for_lock);
    mp_json_count(object, "calls", mp_round_count(wait->calls));
    mp_json_number(object, "wait_ns", wait->time.count ? wait->time.sum : NAN);
    mp_json_bool(object, "estimated", wait->estimated);
    (mp_wait_has_only_stalls(wait) ? mp_json_stalls : mp_json_distribution)(object, "wait",
                                                                            &wait->time);
}

json_object *mp_locks_json(const struct mp_locks *locks)
{
    json_object *document = mp_json_object(NULL, NULL);
    mp_json_count(document, "schema", 1);
    mp_json_count(document, "acquisitions", mp_round_count(locks->acquisitions));
    mp_json_bool(document, "acquisitions_estimated", locks->acquisitions_estimated);
    mp_json_count(document, "contended", locks->contended);
    mp_json_number(document, "wait_ns", locks->wait_ns);
    mp_json_count(document, "unseen", locks->unseen);
    mp_json_number(document, "slow_ns", locks->slow_ns);
    json_object *list = mp_json_array(document, "locks");
    MP_EACH (lock, locks->locks) {
        add_lock(list, *lock);
        mp_json_pack_last(list);
    }
    list = mp_json_array(document, "waits");
    MP_EACH (wait, locks->waits)
        add_wait(list, *wait);
    mp_inversions_json(document, &locks->inversions);
    list = mp_json_array(document, "notes");
    mp_strings caveats = mp_locks_caveats(locks);
    MP_EACH (caveat, caveats)
        mp_json_string(list, NULL, *caveat);
    mp_strings_free(&caveats);
    return document;
}
