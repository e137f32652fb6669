"""Programs that do something safe, which the recorder must neither break nor miscount."""
import re
import signal

import pytest
from harness import functions, wait_until

LOADS = 1500


@pytest.fixture
def hazards(build):
    return build("recorder/hazards.c")


def test_threads_that_unload_plugins_at_once_keep_their_own_call_sites(work, build, hazards):
    names = ["one", "two", "six", "ten"]
    work.measure(hazards, "unloads_at_once",
                 *(build("recorder/marking_plugin.c", "-shared", "-fPIC", f"-DNAME={name}",
                         name=f"lib{name}.so") for name in names))
    calls = dict.fromkeys(names, 0)
    for row in functions(work.report("--by", "caller", "--limit", "0"))["valloc"]["by"]:
        calls[row["key"].split()[0]] += row["calls"]
    assert calls == dict.fromkeys(names, LOADS)


def test_system_and_popen_give_the_program_its_environment_back(work, hazards):
    work.measure(hazards, "owns_environment", 'test -n "$MONITORPROF_RUN"')
    assert len(work.report()["processes"]) == 21


def test_a_vfork_child_does_not_lend_its_id_to_the_thread(work, hazards):
    tid = int(work.measure(hazards, "vforks_first").stdout)
    assert f"\nthread tid={tid} " in (work.path / "out.txt").read_text()
    assert work.calls()["valloc"] == 11


def test_another_kind_of_lock_in_reused_memory_is_a_new_lock(work, hazards):
    work.measure(hazards, "reuses_memory")
    assert {lock["kind"]: lock["acquisitions"] for lock in work.json("locks", "out.txt")["locks"]} \
        == {"rwlock": 3, "mutex": 5}


def test_a_call_in_flight_across_a_reset_brings_back_only_itself(work, hazards):
    child = work.start(hazards, "waits_for_signal")
    wait_until(lambda: work.monitorprof("report", "out.txt", status=None).returncode == 0
               and work.calls().get("sem_wait") == 101, "it waits")
    work.monitorprof("ctl", "out.txt", "reset")
    child.send_signal(signal.SIGUSR1)
    assert child.wait() == 0
    dump = (work.path / "out.txt").read_text()
    number = re.search(r'^function id=(\d+) name="sem_wait"', dump, re.M)[1]
    buckets = re.findall(rf"^interval function={number} .*\ntime .*((?:\nbuckets .*)+)", dump, re.M)
    assert sum(map(int, re.findall(r":(\d+)", "".join(buckets)))) == work.calls()["sem_wait"] == 6
    slowest = re.findall(rf"^slow function={number} .* duration=(\d+)", dump, re.M)
    longest = re.findall(rf"^calls function={number} .*\ntime .* max=(\d+)", dump, re.M)
    assert max(map(int, slowest), default=0) <= max(map(int, longest))


@pytest.mark.parametrize("microseconds", [0, 300, 3000, 30000])
def test_threads_that_run_on_during_exit_leave_a_sound_dump(work, hazards, microseconds):
    work.measure(hazards, "leaves_threads_running", microseconds)
    assert work.calls()["valloc"] == 10
    assert work.monitorprof("locks", "out.txt").stderr == ""


@pytest.mark.parametrize("order", [1, -1])
def test_a_jump_to_operator_delete_reaches_the_plugins_own_heap(work, build, hazards, order):
    flags = ["recorder/pool_plugin.cpp", "-shared", "-fPIC", "-std=c++14"]
    plugins = [build(*flags, "-DPOOL", "-Wl,--as-needed", name="libpool.so"),
               build(*flags, name="libplain.so")][::order]
    work.run(hazards, "makes_and_destroys", *plugins)
    work.measure(hazards, "makes_and_destroys", *plugins)
    assert work.calls()["_Znwm"] == 9


def test_a_handler_on_a_nearby_stack_does_not_cut_a_wait_short(work, hazards):
    work.measure(hazards, "waits_under_handler")
    [lock] = work.json("locks", "out.txt")["locks"]
    assert lock["wait"]["timed"] == 1 and lock["wait_ns"] > 20e6


def test_a_users_lock_is_kept_apart_from_the_mutex_that_it_starts_with(work, hazards):
    work.measure(hazards, "waits_under_handler",
                 functions="@lock,enter_guarded@lock,leave_guarded@unlock")
    locks = work.json("locks", "out.txt")["locks"]
    assert sorted((lock["name"], lock["kind"], lock["acquisitions"], lock["contended"],
                   lock["holders"][0]["caller"]) for lock in locks) \
        == [("guarded", "mutex", 2, 1, "enter_guarded"),
            ("guarded", "user", 2, 1, "interrupt_the_waiter")]


@pytest.mark.parametrize("depth", [1, 16])
def test_the_probe_needs_under_4_kib_of_stack(work, build, depth):
    program = build("recorder/hazards.c", "-Wl,-z,now")
    native = int(work.run(program, "uses_stack").stdout)
    assert 0 < int(work.measure(program, "uses_stack", depth=depth).stdout) - native < 4096
