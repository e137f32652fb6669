"""The stated errors of a sampled heap, against programs that keep their own books."""
import pytest

SHAPES = [("churn", 400000), ("growth", 200000), ("tiny", 3), ("tiny", 300000), ("mixed", 100000),
          ("threads", 200000), ("rivals", 100000)]
ERRORS = {"allocated_bytes": "allocated_error_bytes", "allocations": "allocations_error",
          "peak_bytes": "peak_error_bytes", "live_bytes": "live_error_bytes"}


def misses(work, build, shape):
    """How far off each figure of the one line that allocates, and of the whole, was in errors."""
    books = work.measure(build("heap_report/planted.c"), *shape, sample=100).stdout.split()
    document = work.json("heap", "out.txt")
    assert document["estimated"]
    lines = [line for line in document["lines"] if line["caller"] == "remember"]
    return {(what, figure): abs(entry[figure] - int(truth)) / entry[error]
            for what, entry in zip(["whole", "line"], [document, *lines])
            for (figure, error), truth in zip(ERRORS.items(), books)
            # A line's peak is its part of the moment that was taken for the whole's.
            if (shape[0], what, figure) != ("rivals", "line", "peak_bytes")}


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_a_run_is_within_three_times_its_errors(work, build, shape):
    assert max(misses(work, build, shape).values()) < 3


def test_the_errors_are_not_needlessly_wide(work, build):
    work.measure(build("heap_report/planted.c"), "shop", 0)
    document = work.json("heap", "out.txt")
    assert 0 < document["allocated_error_bytes"] < 0.2 * document["allocated_bytes"]
    assert 0 < document["peak_error_bytes"] < 0.2 * document["peak_bytes"]


@pytest.mark.long
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_95_runs_of_100_are_within_their_errors(work, build, shape):
    runs = [misses(work, build, shape) for _ in range(100)]
    outside = {key: sum(run.get(key, 0) > 1 for run in runs) for key in set().union(*runs)}
    print(outside)
    assert max(outside.values()) <= 5, outside
