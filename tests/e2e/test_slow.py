"""`monitorprof slow` finds one slow call in a million, and says where and why."""
import json
from datetime import datetime

import pytest
from harness import functions, need

MS = 1_000_000


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_one_slow_call_in_a_million_comes_first(build, work, compiler):
    program = build("blame/one_slow_call.c", "-fomit-frame-pointer", compiler=need(compiler))
    tid, began = map(int, work.measure(program).stdout.split())
    calls = work.json("slow", "out.txt")["calls"]
    worst = calls[0]
    assert (worst["function"], worst["tid"], worst["size"]) == ("malloc", tid, 128 << 20)
    assert worst["stack"][:3] == ["rare_path", "serve", "main"]
    assert worst["frames"][0]["file"].endswith("one_slow_call.c")
    assert worst["unix_ns"] == pytest.approx(began, abs=20 * MS)
    assert datetime.fromisoformat(worst["time"]).timestamp() == pytest.approx(began / 1e9, abs=0.02)
    assert calls == sorted(calls, key=lambda call: -call["duration_ns"])

    text = work.monitorprof("slow", "out.txt").stdout
    assert "malloc(134,217,728 bytes)" in text.splitlines()[0]
    assert "rare_path (one_slow_call.c:" in text


def test_a_slow_lock_call_names_its_lock_and_its_cause(build, work):
    work.measure(build("blame/contention.c"), "hot")
    worst = work.json("slow", "out.txt", "--function", "pthread_mutex_lock")["calls"][0]
    assert (worst["lock"], worst["stack"][0]) == ("hot_lock", "victim")
    assert worst["cause"] in ("blocked", "switched")
    kept = [call["function"] for call in work.json("slow", "out.txt", "--limit", "1")["calls"]]
    assert kept.count("pthread_mutex_lock") == 1 and len(kept) == len(set(kept))


def test_calls_inside_a_slow_one_are_listed(build, work):
    work.measure(build("blame/one_slow_call.c"), functions="serve,malloc")
    worst = work.json("slow", "out.txt")["calls"][0]
    assert worst["function"] == "serve"
    inner = max(worst["inner"], key=lambda call: call["duration_ns"])
    assert (inner["function"], inner["caller"], inner["size"]) == ("malloc", "rare_path", 128 << 20)
    assert 0 <= inner["offset_ns"] <= worst["duration_ns"] - inner["duration_ns"] + 1


def expect_inner_calls_to_fit(calls):
    assert any(call["inner"] for call in calls)
    for call in calls:
        assert call.get("off_cpu_ns", 0) <= call["duration_ns"]
        for inner in call["inner"]:
            assert 0 <= inner["offset_ns"] <= call["duration_ns"] - inner["duration_ns"] + 0.01


@pytest.mark.parametrize("settings", [{"depth": 8}, {"trace": "all"}, {"events": "page-faults"}],
                         ids=str)
def test_inner_calls_leave_out_the_recorders_time_as_their_caller_does(build, work, settings):
    work.measure(build("probe/busy_inside.c"), functions="whole,busy,nap,tiny", **settings)
    calls = work.json("slow", "out.txt")["calls"]
    expect_inner_calls_to_fit(calls)
    whole, = (call for call in calls if call["function"] == "whole")
    found = functions(work.report())
    assert whole["duration_ns"] == pytest.approx(found["whole"]["max_ns"])
    parts = {name: [call for call in whole["inner"] if call["function"] == name] for name in found}
    assert parts["busy"][0]["duration_ns"] == pytest.approx(found["busy"]["max_ns"])
    # Nothing overlaps, and the gaps are part of the caller's self time or of the short calls.
    end = gaps = 0
    for call in parts["busy"] + parts["nap"]:
        assert call["offset_ns"] >= end - 0.01
        gaps += call["offset_ns"] - end
        end = call["offset_ns"] + call["duration_ns"]
    assert len(parts["nap"]) == 2 and gaps <= whole["duration_ns"] - found["busy"]["total_ns"] \
        - found["nap"]["total_ns"] + 1


def test_inner_calls_fit_in_a_real_program(work):
    rows = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 3000)"
    work.measure(need("sqlite3"), ":memory:", functions="sqlite3*", depth=6,
                 input=f"create table t(a); {rows} insert into t select random() from n;"
                       "create index x on t(a); select count(*) from t group by a % 7;")
    calls = work.json("slow", "out.txt")["calls"]
    expect_inner_calls_to_fit(calls)
    lines = (work.path / "out.txt").read_text().splitlines()
    assert sum(len(call["inner"]) for call in calls) \
        == sum(len(line.split()) - 1 for line in lines if line.startswith("inner "))


def test_idle_waits_are_shown_only_on_request(build, work):
    work.measure(build("blame/contention.c"), "condition")
    assert "pthread_cond_wait" not in work.monitorprof("slow", "out.txt").stdout
    assert work.json("slow", "out.txt", "--idle")["calls"][0]["function"] == "pthread_cond_wait"


def test_functions_are_chosen_as_in_the_report(build, work):
    work.measure(build("sharing/orders.c"), 100)
    work.monitorprof("slow", "out.txt", "-f", "@alloc,-free", "--format", "json", "-o", "slow.json")
    calls = json.loads((work.path / "slow.json").read_text())["calls"]
    chosen = {call["function"] for call in calls}
    assert chosen == set(functions(work.report("-f", "@alloc,-free"))) >= {"malloc"}
    assert "@aloc" in work.monitorprof("slow", "out.txt", "-f", "@aloc", status=2).stderr
