"""Locks come and go for weeks: the dead give their room back, and lend no name to the living."""
import pytest
from harness import long
from test_lock_waits import HOLD_NS, ROUNDS, assert_blamed, locks_of

KIB = 1024


@pytest.mark.parametrize("sample", [1, "auto"])
@pytest.mark.parametrize("count, every", [(200_000, 20), long(10_000_000, 100)])
@pytest.mark.parametrize("way", ["destroyed", "freed", "pooled"])
def test_memory_stays_flat_and_blame_right(work, build, way, count, every, sample):
    def state_sizes(way):
        done = work.measure(build("locks/churn.c"), way, count, every, sample=sample)
        return map(int, done.stdout.split())

    lasting = None
    # Sampling makes a row for each rate as it comes to it, so here they are not all there early on.
    # The limit is then the control, which takes 997 lasting mutexes as often.
    if (way, sample) == ("freed", "auto"):
        _, lasting = state_sizes("kept")
        (work.path / "out.txt").unlink()
    early, late = state_sizes(way)
    # Histograms go on filling rare buckets, and the timeline grows with the run's length.
    assert late < (lasting or 1.5 * early) + 2048 * KIB
    document = work.json("locks", "out.txt")
    [report_lock] = [lock for lock in document["locks"] if lock["name"] == "report_lock"]
    assert_blamed(report_lock, "guilty_report", "victim_report", ROUNDS * HOLD_NS)
    assert document["acquisitions"] == count + count // every + 2 * ROUNDS
    assert document["contended"] == count // every + ROUNDS
    named = [lock for lock in locks_of(work, "--by", "site") if lock["kind"] == "mutex"]
    assert sum(lock["contended"] for lock in named) == document["contended"]
    sessions = max(named, key=lambda lock: lock["contended"])
    assert sessions["holders"][0]["caller"] == "serve"


def test_dead_locks_are_summed_by_site(work, build):
    work.measure(build("locks/churn.c"), "destroyed", 100_000, 100)
    document = work.json("locks", "out.txt")
    [sessions] = [lock for lock in document["locks"] if lock["name"] != "report_lock"]
    assert sessions["name"].startswith("mutex initialised in open_session")
    assert (sessions["instances"], sessions["acquisitions"]) == (100_000, 101_000)
    assert sessions["address"] is None and not sessions["partial"]
    assert "100,000 x mutex initialised" in work.monitorprof("locks", "out.txt").stdout
    assert not any("too many locks" in note for note in document["notes"])


@pytest.mark.parametrize("arguments", [[], ["fought over too"]], ids=["quiet", "contended"])
def test_a_lock_is_not_named_after_an_earlier_one_at_its_address(work, build, arguments):
    work.measure(build("locks/successor.cpp"), *arguments)
    lock = locks_of(work)[0]
    assert "fill_cache" in lock["name"] and lock["contended"] == 1
