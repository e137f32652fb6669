"""A run that cannot see what its program waits for names what to add."""
import dumps
import pytest
from harness import findings

MS = 1_000_000


@pytest.fixture
def program(build):
    return build("blame/unexplained.c")


def advice(work):
    return findings(work.report(), "unmeasured")


def write(work, *records, functions="@alloc,@lock", **options):
    text = dumps.section(dumps.function(0, "malloc", "alloc"), *records, dumps.thread(),
                         dumps.row(0, [50]), **options)
    text = text[:text.rindex("end check")].replace('"@alloc"', dumps.quoted(functions))
    dumps.write(work, dumps.sealed(text))


def module(path):
    return f'module id=1 path="{path}" build_id="" bias=0 start=0x1000 end=0x2000\n'


def asleep(**changes):
    return f"unexplained{dumps.fields({'first': 800 * MS, 'cpu': 10 * MS, **changes})}\n"


@pytest.mark.parametrize("mode", ["sleeps", "thread_sleeps"])
def test_sleeping_outside_measured_calls_names_io_and_sleep(work, program, mode):
    work.measure(program, mode)
    [text] = advice(work)
    assert text.endswith("Add @io and @sleep: MONITORPROF_FUNCTIONS=@alloc,@lock,@io,@sleep.")


def test_time_in_a_measured_call_is_explained(work, program):
    work.measure(program, "sleeps", functions="@alloc,@lock,@sleep")
    assert not advice(work)


@pytest.mark.parametrize("mode", ["short", "computes", "thread_computes", "child_computes",
                                  "next_block", "python_queue"])
def test_a_short_a_busy_or_an_idle_program_gets_no_advice(work, program, mode):
    work.measure(program, mode)
    assert not advice(work)


def test_waiting_in_a_function_named_like_a_lock_asks_for_roles(work, program):
    work.measure(program, "table_lock")
    [text] = advice(work)
    assert "table_lock@lock" in text


def test_a_function_that_has_a_role_is_not_told_to_get_one(work, program):
    work.measure(program, "table_lock", functions="@alloc,@lock,table_lock@lock")
    assert not advice(work)


def test_only_the_set_that_is_missing_is_named(work):
    write(work, asleep(), functions="@alloc,@lock,@io")
    [text] = advice(work)
    assert "at least 800 ms" in text and "Add @sleep:" in text


@pytest.mark.parametrize("changes, options", [
    ({"first": 400 * MS}, {}), ({"cpu": 600 * MS}, {}), ({"preemptions": 40}, {}),
    ({"had_children": 1}, {}), ({}, {"elapsed": 900 * MS}), ({}, {"functions": "@alloc"}),
    ({}, {"functions": "@alloc,@lock,@io,@sleep"}), ({}, {"clock": f"recorded={MS}"})])
def test_sleep_that_is_little_or_has_a_reason_is_no_finding(work, changes, options):
    write(work, asleep(**changes), **options)
    assert not advice(work)


@pytest.mark.parametrize("path, name, member", [
    ("/none/postgres", "@postgres", "LWLockAcquire"),
    ("/none/libgomp.so.1.0.0", "@omp", "GOMP_barrier"),
    ("/none/libomp.so.5", "@omp", "__kmpc_barrier"),
    ("/none/libmpi.so.40", "@mpi", "MPI_Barrier")])
def test_a_known_program_gets_its_set_alone_until_that_is_measured(work, path, name, member):
    write(work, module(path), asleep())
    [text] = advice(work)
    assert f"MONITORPROF_FUNCTIONS=@alloc,@lock,{name}." in text
    assert text in work.json("locks", "out.txt")["notes"]
    write(work, module(path), functions=f"@alloc,@lock,{name}")
    assert not advice(work)
    write(work, module(path), dumps.function(1, member))
    assert not advice(work)


def test_a_like_name_is_not_a_known_program(work):
    write(work, module("/none/postgres_exporter"))
    assert not advice(work)
