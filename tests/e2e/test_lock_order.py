"""Inversions of the lock order, planted. tests/programs/order/script.c explains the scripts."""
import itertools
import platform
import random
import re
import subprocess

import pytest
from harness import MONITORPROF, findings, tell
from machine import need_library
from visits import attach, detach, ends_well, need_tracing, start_plain

ROLES = "@lock,own_enter@lock,own_try@trylock,own_leave@unlock"
RELEASES = dict(zip("LTDRWQPXEF", "UUUVVVOYGG"))


def nest(*groups):
    """nest("L0 L1", "L1 L0") has one thread after another take those locks and release them."""
    return " | ".join(
        " ".join([*steps, *(RELEASES[step[0]] + step[1:] for step in reversed(steps))])
        for steps in map(str.split, groups))


def ring(length):
    return nest(*(f"L{n} L{(n + 1) % length}" for n in range(length)))


def lengths(inversions):
    return sorted(len(inversion["locks"]) for inversion in inversions)


def limits(document):
    return " ".join(note for note in document["notes"]
                    if note.startswith("A limit") and "order" in note)


@pytest.fixture
def script(build, work):
    def run(steps, output="out.txt", **settings):
        work.measure(build("order/script.c"), input=steps, output=output, **settings)
        return work.json("locks", output)
    return run


@pytest.fixture
def lives(build, work):
    def run(*arguments, flags=(), **settings):
        work.measure(build("order/lives.cpp", *flags), *arguments, **settings)
        return work.json("locks", "out.txt")
    return run


INVERTED = {
    "two": (ring(2), 2),
    "five": (ring(5), 5),
    "sixty-four": (ring(64), 64),
    "past a lock in between": (nest("L0 L2 L1", "L1 L0"), 2),
    "hand over hand": ("L0 L1 U0 L2 U1 U2 | " + nest("L2 L0"), 3),
    "held by a try": (nest("T0 L1", "T1 L0"), 2),
    "writers": (nest("W0 W1", "W1 W0"), 2),
    "readers that wait for writers": (nest("W0 R1", "W1 R0"), 2),
    "under a reader's lock": (nest("R0 L0 L1", "R0 L1 L0"), 2),
    "under two guards": (nest("L2 L0 L1", "L3 L1 L0"), 2),
    "later without the guard": (nest("L2 L0 L1", "L2 L1 L0", "L0 L1"), 2),
    "under a guard that was made anew": (nest("L2 L0 L1") + " I2 " + nest("L2 L1 L0"), 2),
    "first by a try": (nest("L0 L1", "L1 T0", "L1 L0"), 2),
    "destroyed afterwards": (ring(2) + " I0 I1", 2),
    "again in a new life": (nest("L0 L1") + " I1 " + ring(2), 2),
    "taken back after a wait": ("L0 L1 C0 U1 U0", 2),
    "spinlocks": (nest("P0 P1", "P1 P0"), 2),
    "C11": (nest("X0 X1", "X1 X0"), 2),
}
HARMLESS = {
    "one order": nest("L0 L1", "L1 L2", "L0 L2"),
    "a try": nest("L0 L1", "L1 T0"),
    "a deadline": nest("L0 L1", "L1 D0"),
    "readers": nest("R0 R1", "R1 R0"),
    "readers of one of them": nest("R0 L0", "L0 R0"),
    "a guard": nest("L2 L0 L1", "L2 L1 L0"),
    "a guard got by a try": nest("T2 L0 L1", "T2 L1 L0"),
    "a guard that one of them writes": nest("W0 L0 L1", "R0 L1 L0"),
    "a guard of two edges in three": nest("L3 L0 L1", "L3 L1 L2", "L2 L0"),
    "the same, destroyed": nest("L3 L0 L1", "L3 L1 L2") + " I3 " + nest("L2 L0"),
    "recursion": "A0 " + nest("L0 L1 L0"),
    "reading twice": nest("R0 L0 R0", "W0 L0"),
    "a reused address": nest("L0 L1") + " I0 " + nest("L1 L0"),
    "a wait with the inner lock": "L0 L1 C1 U1 U0",
    "released by another thread": "L0 H0 L1 U1 | " + nest("L1 L0"),
}


@pytest.mark.parametrize("sample", [1, 1000])
@pytest.mark.parametrize("case", INVERTED)
def test_an_inversion_is_reported_once(script, case, sample):
    steps, length = INVERTED[case]
    warm_up = nest(*["L9"] * 3).replace("|", "")
    document = script(" | ".join(f"{warm_up} {each}" for each in [*steps.split("|")] * 2),
                      sample=sample)
    assert lengths(document["inversions"]) == [length]
    assert not document["uncertain_inversions"] and not limits(document)


@pytest.mark.parametrize("sample", [1, 1000])
@pytest.mark.parametrize("case", HARMLESS)
def test_what_cannot_deadlock_gives_no_alarm(script, case, sample):
    document = script(HARMLESS[case], sample=sample)
    assert document["inversions"] == document["uncertain_inversions"] == []


def test_acquisitions_that_sampling_passes_over_count(script):
    busy = "L9 U9 " * 3000
    [inversion] = script(f"{busy} L0 L1 U1 U0 {busy} L1 L0 U0 U1", sample=1000)["inversions"]
    assert {edge[side]["caller"] for edge in inversion["edges"] for side in ("outer", "inner")} \
        <= {"step", "follow"}


@pytest.mark.parametrize("groups, expected", [
    (["E0 E1", "E1 E0"], [2]), (["E0 L0", "L0 E0"], [2]), (["F0 E1", "E1 E0"], [2]),
    (["E0 E1", "E1 F0"], []), (["E2 L0 L1", "E2 L1 L0"], [])])
def test_locks_with_roles_have_their_place_in_the_order(script, groups, expected):
    assert lengths(script(nest(*groups), functions=ROLES)["inversions"]) == expected


def test_each_edge_has_its_thread_and_both_sites(lives):
    [inversion] = lives("globals")["inversions"]
    assert inversion["locks"] == ["first", "second"]
    edges = inversion["edges"]
    assert [(edge["outer"]["lock"], edge["inner"]["lock"], edge["inner"]["caller"])
            for edge in edges] == [("first", "second", "deposit"), ("second", "first", "withdraw")]
    assert len({edge["tid"] for edge in edges} - {inversion["pid"]}) == 2
    for edge in edges:
        outer, inner = (int(re.search(r"lives.cpp:(\d+)", edge[side]["site"])[1])
                        for side in ("outer", "inner"))
        assert inner == outer + 1


@pytest.mark.parametrize("settings", [{}, {"sample": "auto"}, {"functions": "@lock"}, {"depth": 3}])
@pytest.mark.parametrize("scenario, expected", [
    ("heap", [2]), ("swapped", []), ("large", []), ("realloc", []), ("scoped", [])])
def test_a_mutex_on_the_heap_ends_when_it_is_freed(lives, scenario, expected, settings):
    document = lives(scenario, **settings)
    assert lengths(document["inversions"]) == expected and not document["uncertain_inversions"]


def with_allocator(work, library):
    return {"LD_PRELOAD": f"{work.preloaded()['LD_PRELOAD']}:{need_library(library)}"}


@pytest.mark.parametrize("library, offset", [
    ("libjemalloc.so.2", 0), ("libjemalloc.so.2", 4096), (None, 0), (None, 100_000)])
def test_a_lock_that_is_freed_without_being_destroyed_ends_too(lives, work, library, offset):
    document = lives("initialised", offset, env=with_allocator(work, library) if library else {})
    assert document["inversions"] == document["uncertain_inversions"] == []


@pytest.mark.parametrize("library", ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"])
def test_a_mutex_ends_with_its_block_under_another_allocator(lives, work, library):
    env = with_allocator(work, library)
    for scenario, expected in [("swapped", []), ("heap", [2])]:
        document = lives(scenario, env=env)
        assert lengths(document["inversions"]) == expected and not document["uncertain_inversions"]


@pytest.mark.parametrize("scenario, flags, reason", [
    ("stack", (), "on a stack"), ("thread's stack", (), "on a stack"),
    ("heap", ("-DOWN_DELETE",), "frees")])
def test_locks_whose_ends_cannot_be_seen_are_uncertain(lives, work, scenario, flags, reason):
    document = lives(scenario, flags=flags)
    [uncertain] = document["uncertain_inversions"]
    assert reason in uncertain["reason"] and document["inversions"] == []
    assert not findings(work.report(), "inversion")
    assert "It may be none" in work.monitorprof("locks", "out.txt").stdout


@pytest.mark.parametrize("closing, expected", [([], [2]), (["closing"], [])])
def test_locks_end_with_their_library(build, work, closing, expected):
    library = build("order/reopen.c", "-DLIBRARY", "-shared", "-fPIC", name="liblocks.so")
    work.measure(build("order/reopen.c", "-ldl"), library, *closing)
    assert lengths(work.json("locks", "out.txt")["inversions"]) == expected


def test_a_wrapper_that_hides_the_callers_is_pointed_out(lives, work):
    lives("globals", flags=("-O0",))
    assert "MONITORPROF_DEPTH" in work.monitorprof("locks", "out.txt").stdout
    [inversion] = lives("globals", flags=("-O0",), depth=4)["inversions"]
    assert [edge["outer"]["caller"] for edge in inversion["edges"]] == ["deposit", "withdraw"]


def test_one_fault_in_many_objects_or_processes_is_one_inversion(lives):
    assert lengths(lives("heap", 300)["inversions"]) == [2]
    [inversion] = lives("fork", 3)["inversions"]
    assert inversion["processes"] == 3


def test_locks_that_have_ended_give_their_room_back(build, work):
    sizes = work.measure(build("order/lives.cpp"), "churn", 1_000_000).stdout.split()
    assert int(sizes[1]) - int(sizes[0]) < 256
    document = work.json("locks", "out.txt")
    assert lengths(document["inversions"]) == [2] and not limits(document)


@pytest.mark.parametrize("scenario", ["signals", "threads"])
def test_handlers_and_threads_may_find_the_graph_in_use(lives, scenario):
    document = lives(scenario, 300_000)
    assert lengths(document["inversions"]) == [2] and not document["uncertain_inversions"]


def pairs(count, both_ways=False):
    order = itertools.permutations if both_ways else itertools.combinations
    return " ".join(f"L{a} L{b} U{b} U{a}" for a, b in order(range(count), 2))


@pytest.mark.parametrize("steps, note", [
    (pairs(300), "nested in more ways"), (ring(65), "cut short"),
    (pairs(30, both_ways=True), "no room for more inversions"),
    (nest(" ".join(f"L{n}" for n in range(40))), "held more than 8")], ids=range(4))
def test_a_limit_that_is_passed_is_noted(script, steps, note):
    assert note in limits(script(steps))


def test_a_guard_that_did_not_fit_gives_no_alarm(script):
    def deep(own, last):
        locks = [*range(own, own + 5), 2, *range(own + 5, own + 10), *last]
        return " ".join(f"L{n}" for n in locks)
    document = script(nest(deep(10, [0, 1]), deep(30, [1, 0])))
    assert document["inversions"] == []
    assert "more locks" in document["uncertain_inversions"][0]["reason"]


def test_a_lock_that_another_thread_releases_later_makes_its_inversion_uncertain(script):
    document = script(f"{ring(2)} L0 H0")
    [uncertain] = document["uncertain_inversions"]
    assert "released by the thread that took it" in uncertain["reason"]
    assert document["inversions"] == []


def deadlocks(nestings):
    """The model: the locks of each chain of nestings in which all could wait at once."""
    def blocks(a, b):
        return a[0] == b[0] and not (a[1] and b[1])

    def extend(chain):
        if len(chain) > 1 and any(blocks(chain[-1][1], held) for held in chain[0][0]):
            yield [inner[0] for _, inner in chain]
        for held, inner in nestings:
            if (any(blocks(chain[-1][1], each) for each in held)
                    and inner[0] not in [taken[0] for _, taken in chain]
                    and not any(blocks(a, b) for a in held for other, _ in chain for b in other)):
                yield from extend([*chain, (held, inner)])
    return {tuple(cycle) for each in nestings for cycle in extend([each])}


def random_case(seed, first):
    """Steps over locks from number `first` on, and the cycles in them."""
    chance = random.Random(seed)
    words, nestings, cycles, lives = [], set(), set(), [0] * 8
    for _ in range(chance.randint(2, 10)):
        steps, held = [], []
        for n in chance.sample(range(8), chance.choice([2, 2, 3, 3, 4])):
            letter = chance.choice("RRWQ" if n < 3 else "LLLLT")
            taken = ((n, lives[n]), letter == "R")
            if held and letter not in "QT":
                nestings.add((frozenset(held), taken))
            held.append(taken)
            steps.append(f"{letter}{first + n}")
        words.append(nest(" ".join(steps)))
        cycles |= {tuple(first + n for n, _ in cycle) for cycle in deadlocks(nestings)}
        if chance.random() < 0.4:
            n = chance.randrange(3, 8)
            words.append(f"I{first + n}")
            nestings = {(held, inner) for held, inner in nestings if inner[0] != (n, lives[n])}
            lives[n] += 1
    return " ".join(words), cycles


@pytest.mark.parametrize("seed", range(8))
def test_random_orders_agree_with_a_model(script, seed):
    cases = [random_case(f"{seed} {case}", 8 * case) for case in range(64)]
    document = script(" | ".join(steps for steps, _ in cases))
    sizes = {"m": 40 if platform.machine() == "x86_64" else 48, "rw": 56}
    found = set()
    for inversion in document["inversions"]:
        places = [name.partition("+") for name in inversion["locks"]]
        found.add(tuple(int(offset or "0", 16) // sizes[array] for array, _, offset in places))
    assert found <= set().union(*(cycles for _, cycles in cases))
    faulty = {case for case, (_, cycles) in enumerate(cases) if cycles}
    assert {cycle[0] // 8 for cycle in found} == faulty and 5 < len(faulty) < 59
    assert not limits(document) and not document["uncertain_inversions"]


def test_it_can_be_switched_off_and_then_says_so(build, work):
    work.run(MONITORPROF, "record", "-q", "-o", "out.txt", "--lock-order", "off", "--",
             build("order/script.c"), input=ring(2))
    document = work.json("locks", "out.txt")
    assert document["inversions"] is None
    assert any("lock order was not checked" in note for note in document["notes"])


def test_every_view_shows_it(lives, work):
    lives("globals")
    [finding] = findings(work.report(), "inversion")
    assert re.search(r"deposit \S+ takes second while holding first, and withdraw", finding)
    assert re.search(r"held +second +withdraw.*\n +took +first +withdraw",
                     work.monitorprof("locks", "out.txt").stdout)
    assert "can deadlock" in work.monitorprof("top", "--once", "out.txt").stdout
    page = work.monitorprof("report", "out.txt", "--format", "html").stdout
    assert '"inversions":[{"locks":["first","second"]' in page


def test_diff_tells_new_from_gone_and_from_unknown(script, work):
    kept = nest("W0 W1", "W1 W0")
    script(f"{kept} {ring(2)}", "before.txt")
    script(f"{ring(3)} {nest('W1 W0', 'W0 W1')}", "after.txt")
    script(kept, "off.txt", lock_order="off")

    def fates(*dumps):
        changes = work.json("diff", *dumps)["lock_order"]
        return [lengths(changes[fate]) for fate in ("new", "gone", "kept", "undecided")]
    assert fates("before.txt", "after.txt") == [[3], [2], [2], []]
    assert fates("off.txt", "after.txt") == [[], [], [], [2, 3]]
    assert "NEW inversion" in work.monitorprof("diff", "before.txt", "after.txt").stdout


def test_it_is_seen_while_the_program_runs_and_after_a_kill(build, work):
    child = work.start(build("order/script.c"))
    assert tell(child, f"{ring(2)} .") == "ready"
    assert lengths(work.json("top", "--once", "out.txt")["inversions"]) == [2]
    child.kill()
    child.wait()
    assert lengths(work.json("locks", "out.txt")["inversions"]) == [2]


@pytest.mark.parametrize("before, after, expected, doubts", [
    ("", ring(2), [2], 0),
    ("L2", "L0 L1 U1 U0 U2 | " + nest("L2 L1 L0"), [], 0),
    ("L2", "L0 L1 U1 U0 L1 L0 U0 U1 U2", [], 1),
    ("L2", "L0 L1 U1 U0 U2 | " + ring(2), [2], 0)])
def test_a_guard_that_was_taken_before_the_attach_counts(build, work, before, after, expected,
                                                         doubts):
    need_tracing()
    child = subprocess.Popen([build("order/script.c")], stdin=subprocess.PIPE,
                             stdout=subprocess.PIPE, text=True, env={})
    work.started.append(child)
    assert tell(child, f"{before} .") == "ready"
    attach(work, child.pid)
    assert tell(child, f"{after} .") == "ready"
    detach(work)
    document = work.json("locks", "out.txt")
    assert lengths(document["inversions"]) == expected
    assert ["not seen to take" in each["reason"] for each in document["uncertain_inversions"]] \
        == [True] * doubts


def test_frees_are_followed_under_attach_only_with_the_allocator(build, work):
    need_tracing()
    for functions, expected in [("@alloc,@lock", ([2], False)), ("@lock", ([], True))]:
        child = start_plain(work, build("order/lives.cpp"), "told")
        attach(work, child.pid, "-f", functions)
        assert tell(child) == "done"
        detach(work)
        ends_well(child)
        document = work.json("locks", "out.txt")
        assert (lengths(document["inversions"]), bool(document["uncertain_inversions"])) == expected
