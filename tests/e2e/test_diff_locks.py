"""The locks in `diff`."""
import json

import dumps
import pytest
from lock_dumps import MS, held, lock, process, slow, waited

JITTER = [1, 1.02, 0.98, 1.01, 0.99]


def write_sides(work):
    """`hot` gets worse and `fresh` appears. Addresses and ids differ in every run."""
    for side, hot_ms, tiny_ms, noisy_ms in [("old", 100, 0.01, [10, 90, 30, 200, 50]),
                                            ("new", 300, 0.05, [100, 20, 70, 15, 220])]:
        for run, jitter in enumerate(JITTER):
            at = run * 10 + 100 * (side == "new")
            names = ["hot", "steady", "tiny", "noisy", "fresh"]
            dumps.write(work, process(
                [*(lock(at + i, name) for i, name in enumerate(names, 1)),
                 lock(at + 6, "LWLock:WALWrite", "user")],
                waited(at + 1, hot_ms * jitter), held(at + 1, 2 * hot_ms * jitter),
                waited(at + 2, 50 * jitter), held(at + 2, 60 * jitter),
                waited(at + 3, tiny_ms * jitter), waited(at + 4, noisy_ms[run]),
                waited(at + 5, 40 * jitter) if side == "new" else "", slow(at + 6, hot_ms // 2),
                run=at + 1), name=f"{side}/{run}.txt")


def by_name(document):
    return {each["name"]: each for each in document["locks"]}


def test_a_change_is_real_if_it_stands_out_from_the_noise_and_is_not_tiny(work):
    write_sides(work)
    document = work.json("diff", "old", "new")
    locks = by_name(document)
    assert {name: each["verdict"] for name, each in locks.items()} == {
        "hot": "worse", "fresh": "worse", "LWLock:WALWrite": "worse", "steady": "within noise",
        "tiny": "within noise", "noisy": "within noise"}
    assert [(locks["hot"][key]["before"], locks["hot"][key]["after"], locks["hot"][key]["real"])
            for key in ("wait_ns", "critical_ns", "busy")] \
        == [(100 * MS, 300 * MS, True), (100 * MS, 300 * MS, True), (0.2, 0.6, True)]
    assert "3 locks did" in document["summary"]
    assert by_name(work.json("diff", "new", "old"))["hot"]["verdict"] == "better"
    text = work.monitorprof("diff", "old", "new").stdout
    assert "hot wait 100 ms 300 ms +200.0%*" in " ".join(text.split())
    assert "steady" not in text and "tiny" not in text


def test_single_runs_call_nothing_real_and_unknown_waiting_is_no_zero(work):
    write_sides(work)
    locks = by_name(work.json("diff", "old/0.txt", "new/0.txt"))
    assert (locks["hot"]["verdict"], locks["hot"]["notable"]) == ("unknown", True)
    user = locks["LWLock:WALWrite"]
    assert user["wait_ns"]["after"] is None and user["busy"]["after"] is None
    assert user["slow_ns"]["after"] == pytest.approx(150 * MS, rel=0.01)
    assert "releases were not seen" in user["reason"]


@pytest.mark.parametrize("rule, outcome", [
    ("hot:lock-wait>10%", "broken"), ("hot:lock-wait>250ms", "held"), ("hot:lock-wait<5%", "held"),
    ("h*:lock-gain>100ms", "broken"), ("hot:lock-busy>0.3", "broken"),
    ("hot:lock-busy>0.5", "held"), ("steady:lock-wait>10%", "held"),
    ("noisy:lock-wait>10%", "undecided"), ("fresh:lock-wait>10ms", "broken"),
    ("LWLock:*:lock-wait>1%", "no value"), ("lock-slow>50%", "broken")])
def test_rules_on_locks(work, rule, outcome):
    write_sides(work)
    result = work.monitorprof("diff", "old", "new", "--format", "json", "--fail-if", rule,
                              status=int(outcome == "broken"))
    [check] = json.loads(result.stdout)["rules"]
    assert (check["outcome"], check["function"]) == (outcome, None)
    assert check["lock"] in check["text"]


@pytest.mark.parametrize("rule, complaint", [
    ("hto:lock-wait>1%", "no such lock"), ("lock-wait>5", "or a time"),
    ("lock-busy>5", "share of the run"), ("lock-hold>5%", "lock-wait|")])
def test_a_mistaken_rule_cannot_pass(work, rule, complaint):
    write_sides(work)
    assert complaint in work.monitorprof("diff", "old", "new", "--fail-if", rule, status=2).stderr


def test_locks_match_across_a_rebuild_and_a_lost_binary_makes_none_new(work, build):
    for name, flags in ("old", []), ("new", ["-DMOVED"]):
        work.run("cp", build("views/lock_kinds.c", *flags, name=f"lock_kinds_{name}"), name)
        work.measure(f"./{name}", output=f"{name}.txt")
    locks = by_name(work.json("diff", "old.txt", "new.txt"))
    for name in "server", "herd_lock", "mutex initialised in make", "mutex used in use":
        assert locks[name]["instances"] == {"before": 1, "after": 1}

    (work.path / "old").unlink()
    document = work.json("diff", "old.txt", "new.txt")
    assert by_name(document)["herd_lock"]["verdict"] == "not measured"
    assert any("may have another name" in note for note in document["notes"])
