"""Each limit of the recorder from both sides: no note at it, a note past it, and exact totals."""
import os
import re
import shutil

import pytest
from harness import functions, long, need, notes
from named import report_text
from records import records

both_sides = pytest.mark.parametrize("past", [0, 1], ids=["at", "past"])


@pytest.fixture
def limits(build):
    return build("probe/limits.c")


def expect_note(work, past, words, view=None, others=()):
    """Checks the limits that the report, and the view if there is one, say were passed."""
    found = [note["text"] for note in work.report()["notes"] if note["kind"] == "limit"
             and not any(other in note["text"] for other in others)]
    assert [words in text for text in found] == [True] * past, found
    assert (words in report_text(work)) == bool(past)
    if view:
        assert (words in work.text(view, "out.txt")) == bool(past)
        assert (words in " ".join(work.json(view, "out.txt")["notes"])) == bool(past)


def compile_program(work, text):
    work.run(need("cc"), "-D_GNU_SOURCE", "-pthread", "-o", "program", "-xc", "-", "-ldl",
             input="#include <dlfcn.h>\n#include <pthread.h>\n#include <stdio.h>\n"
                   "#include <time.h>\n#include <unistd.h>\n" + text)
    return "./program"


def calls_from_sites(work, count, per_thread):
    """Calls target() once from each of `count` places, and returns its row."""
    sizes = [min(per_thread, count - done) for done in range(0, count, per_thread)]
    program = compile_program(work, "volatile int n; void target(void) { n++; }" + "".join(
        f"void *t{i}(void *_) {{ {'target();' * size} return _; }}" for i, size in enumerate(sizes))
        + "int main(void) { pthread_t t;" + "".join(
        f"pthread_create(&t, 0, t{i}, 0); pthread_join(t, 0);" for i in range(len(sizes))) + "}")
    work.measure(program, functions="target")
    return functions(work.report())["target"]


def rows_without(work, key):
    return sum(row["count"] for row in records(work.path / "out.txt", "calls") if key not in row)


@both_sides
@pytest.mark.parametrize("limit, per_thread, words", [(4096, 9999, "4096 a thread"),
                                                      (16384, 4000, "16384 a process")])
def test_call_sites(work, past, limit, per_thread, words):
    target = calls_from_sites(work, limit + past, per_thread)
    assert target["calls"] == target["timed"] == limit + past
    assert rows_without(work, "site") == past
    expect_note(work, past, words)


@both_sides
def test_places_that_call_named_functions(work, past):
    target = calls_from_sites(work, 32766 + past, 4000)
    assert (target["calls"], target["timed"]) == (32766 + past, 32766)
    expect_note(work, past, "more than 32766 places", others=["16384 a process"])
    assert ("not timed: 1 of 32,767 calls of target" in report_text(work)) == bool(past)


@both_sides
def test_nesting(work, limits, past):
    work.measure(limits, "nest", 32768 + past, functions="recur")
    recur = functions(work.report())["recur"]
    assert (recur["calls"], recur["timed"], recur.get("untimed", 0)) == (32768 + past, 32768, past)
    expect_note(work, past, "more than 32768 deep")


@both_sides
@pytest.mark.parametrize("limit, per_thread, words", [(1024, 9999, "1024 a thread"),
                                                      (16384, 1000, "16384 a process")])
def test_locks(work, limits, past, limit, per_thread, words):
    work.measure(limits, "use_locks", limit + past, per_thread, functions="@lock")
    locks = work.json("locks", "out.txt", "--limit", 0)
    assert locks["acquisitions"] == limit + past
    assert [lock["acquisitions"] for lock in locks["locks"] if lock["kind"] == "overflow"] \
        == [1] * past
    expect_note(work, past, words)


@both_sides
def test_initialised_locks(work, limits, past):
    work.measure(limits, "initialise", 8192 + past, functions="@lock")
    expect_note(work, past, "after the first 8192", "locks")


@both_sides
def test_holders_of_one_lock(work, past):
    program = compile_program(work, """
        pthread_mutex_t m = PTHREAD_MUTEX_INITIALIZER;
        void *wait_once(void *_) { pthread_mutex_lock(&m); pthread_mutex_unlock(&m); return _; }
        void keep_waiting(void) {
            pthread_t t;
            pthread_create(&t, 0, wait_once, 0);
            while (*(volatile int *)&m != 2) usleep(100);
            pthread_mutex_unlock(&m);
            pthread_join(t, 0);
        }
        int main(void) {""" + "pthread_mutex_lock(&m); keep_waiting();" * (30 + past) + "}")
    work.measure(program, functions="@lock")
    blames = records(work.path / "out.txt", "blame")
    assert sum(blame["holds"] for blame in blames if blame["site"]) == 30
    assert sum(blame["holds"] for blame in blames) == 30 + past
    expect_note(work, past, "more than 30 sites", "locks")


def holds(work):
    """Their number and their total time."""
    locks = work.json("locks", "out.txt", "--limit", 0)["locks"]
    return sum(lock["hold"]["timed"] for lock in locks), sum(lock["hold_ns"] for lock in locks)


@pytest.mark.parametrize("order", ["oldest", "newest"])
@pytest.mark.parametrize("count", [32, 33, 64, 1000, 65536, 65537])
def test_locks_held_at_once(work, limits, count, order):
    printed = work.measure(limits, "hold", count, order, functions="@lock").stdout
    inside, outside = map(int, printed.split())
    timed, total = holds(work)
    assert timed == min(count, 65536) or timed >= 65535 and count > 65536
    assert timed * inside * 0.999 <= total <= timed * outside * 1.001
    expect_note(work, count > 65536, "more locks at once", "locks",
                others=["too many locks", "lock order"])
    assert "held more than 8" in notes(work.report())


def test_a_recursive_mutex_is_held_once_however_deeply(work, limits):
    inside, outside = map(int, work.measure(limits, "hold_recursively", 5000).stdout.split())
    timed, total = holds(work)
    assert timed == 1 and inside * 0.999 <= total <= outside * 1.001


def test_all_the_locks_still_held_are_in_the_dump(work, limits):
    work.measure(limits, "hold", 100, "never")
    assert len({held["address"] for held in records(work.path / "out.txt", "held")}) == 100


def test_holds_that_another_thread_ended_do_not_pile_up(work, limits):
    work.measure(limits, "hand_over", 200)
    assert len(records(work.path / "out.txt", "held")) <= 33


def functions_in_a_table(count, body, main):
    return ("".join(f"void f{i}(void) {{ {body} }}" for i in range(count))
            + "void (*table[])(void) = {" + "".join(f"f{i}," for i in range(count)) + "};"
            + f"int main(void) {{ {main} }}")


@both_sides
@pytest.mark.parametrize("limit, count, words", [(1000, 1, "only its slowest 1000"),
                                                 (16384, 17, "room for 16384 slow calls")])
def test_slow_calls(work, past, limit, count, words):
    program = compile_program(work, functions_in_a_table(
        count, "for (volatile int i = 0; i < 8000; i++);",
        f"for (int i = 0; i < {limit + past}; i++) table[i % {count}]();"))
    work.measure(program, functions="program:f[0-9]*", slow="1us")
    assert len(records(work.path / "out.txt", "slow")) == limit
    assert sum(function["timed"] for function in work.report()["functions"]) == limit + past
    expect_note(work, past, words, "slow", others=["context switches"])


def slow_call(work, name):
    return work.json("slow", "out.txt", "-f", name)["calls"][0]


@both_sides
def test_frames_of_a_slow_call(work, limits, past):
    work.measure(limits, "call_slowly", 0, 0, functions="slow_call")
    base = sum(not frame["inlined"] for frame in slow_call(work, "slow_call")["frames"])
    work.measure(limits, "call_slowly", 100 - base + past, 0, functions="slow_call")
    call = slow_call(work, "slow_call")
    assert sum(not frame["inlined"] for frame in call["frames"]) == 100
    assert (call["stack"][-1] != "_start") == call.get("stack_truncated", False) == bool(past)
    assert ("outer frames were not kept" in work.monitorprof("slow", "out.txt").stdout) == past


@both_sides
def test_the_copy_of_a_stack_that_waits_for_a_release(work, limits, past):
    work.measure(limits, "lock_slowly", 33000 if past else 16000,
                 functions="slow_lock@lock,slow_unlock@unlock")
    call = slow_call(work, "slow_lock")
    assert (call["stack"][-1] != "_start") == call.get("stack_truncated", False) == bool(past)


@pytest.mark.parametrize("count", [32, 33, 1000])
def test_calls_inside_a_slow_call(work, limits, count):
    work.measure(limits, "call_slowly", 0, count, functions="slow_call,inner")
    call = slow_call(work, "slow_call")
    assert (len(call["inner"]), call.get("inner_truncated", False)) == (32, count > 32)
    assert ("there were more" in work.monitorprof("slow", "out.txt").stdout) == (count > 32)


@both_sides
def test_room_on_a_signal_stack(work, limits, past):
    work.measure(limits, "on_signal_stack", 2000 if past else 16000, functions="inner", depth=3)
    assert work.calls()["inner"] == 1
    expect_note(work, past, "on a signal stack")


@pytest.mark.parametrize("past", [long(0), long(1)], ids=["at", "past"])
def test_intervals(work, past):
    # A call hands in its function's previous interval. None is wider than 1/64 of the run's age.
    program = compile_program(work, functions_in_a_table(4000, "", f"""
        time_t began = time(0);
        for (int i = 0; i < {104000 + past}; i++) {{
            if (i % 4000 == 0) usleep(60000 + (time(0) - began) * 20000);
            table[i % 4000]();
        }}"""))
    work.measure(program, functions="program:f[0-9]*")
    assert sum(work.calls().values()) == 104000 + past
    expect_note(work, past, "view over time is full", others=["slow calls"])


@pytest.mark.parametrize("past", [long(0), long(1)], ids=["at", "past"])
def test_objects(work, past):
    work.run(need("cc"), "-shared", "-fPIC", "-o", "plugin.so", "-xc", "-",
             input="#include <stdlib.h>\nvoid *make(void) { return valloc(1); }")
    program = compile_program(work, """int main(int count, char **names) {
        while (--count) ((void *(*)(void))dlsym(dlopen(names[count], RTLD_NOW), "make"))(); }""")
    work.measure(program, "./plugin.so", functions="valloc,@lock")
    others = len(records(work.path / "out.txt", "module")) - 1
    names = [f"./p{i}.so" for i in range(4096 - others + past)]
    for name in names:
        shutil.copy(work.path / "plugin.so", work.path / name)
    work.measure(program, *names, functions="@alloc,-malloc,-calloc,-realloc,-free")
    assert work.calls()["valloc"] == len(names)
    expect_note(work, past, "more than 4096 objects", others=["4096 a thread", "2048 objects"])


@pytest.mark.parametrize("past", [long(0), long(1)], ids=["at", "past"])
def test_threads_with_a_log_of_switches(work, limits, past):
    status = open("/proc/self/status").read()
    if not re.search(r"Seccomp:\s+0", status) or work.run(
            need("perf"), "stat", "-e", "page-faults:u", "true", status=None).returncode:
        pytest.skip("perf events are refused here, or a seccomp filter is in force")
    # A log has five pages.
    limit = 4 * 32 * 5 * os.sysconf("SC_PAGESIZE")
    work.measure(need("prlimit"), f"--memlock={limit}", limits, "log_threads", 32 + 8 * past,
                 functions="short_call", slow="25us")
    expect_note(work, past, "limit on locked memory", "slow", others=["slowest 1000"])
