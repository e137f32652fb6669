"""A call that does not return is timed up to the moment it is left, or is reported as untimed."""
import platform
import re

import pytest
from harness import functions, need
from named import report_text

MS = 1_000_000
ROUNDS = 3
SELECTED = "outer,between,leaves,passes_on,suspended"
UNWINDERS = {
    "shared libgcc": ("c++", []),
    "static libgcc": ("c++", ["-static-libgcc", "-static-libstdc++"]),
    "LLVM's libunwind": ("cc", ["-l:libc++abi.so.1", "-l:libunwind.so.1"]),
    "libunwind": ("c++", ["-Wl,--no-as-needed", "-l:libunwind.so.8"]),
}


def measure_within_bounds(work, name, *command, calls=ROUNDS, **settings):
    """Checks that all calls of `name` were timed, as the program saw them. Returns all rows."""
    printed = work.measure(*command, **{"functions": SELECTED, **settings}).stdout
    inside, outside = map(int, printed.split())
    found = functions(work.report())
    assert found[name]["calls"] == found[name]["timed"] == calls
    assert inside * 0.999 <= found[name]["total_ns"] <= outside * 1.001
    return found


@pytest.fixture
def thrown(work, build):
    def program(unwinder="shared libgcc"):
        compiler, flags = UNWINDERS[unwinder]
        for library in (flag[3:] for flag in flags if flag.startswith("-l:")):
            if "/" not in work.run("cc", f"-print-file-name={library}").stdout:
                pytest.skip(f"{library} is not installed")
        return build("probe/thrown.cpp", *flags, compiler=compiler)
    return program


@pytest.fixture
def left(build):
    return build("probe/left.c")


@pytest.mark.parametrize("unwinder", UNWINDERS)
@pytest.mark.parametrize("how", ["plain", "recursion", "tail", "coroutine"])
def test_a_call_that_throws_keeps_its_time(work, thrown, unwinder, how):
    calls = ROUNDS * (3 if how == "recursion" else 1)
    found = measure_within_bounds(work, "leaves", thrown(unwinder), how, calls=calls)
    first = found["passes_on" if how == "tail" else "leaves"]
    assert found["outer"]["self_ns"] + first["total_ns"] \
        == pytest.approx(found["outer"]["total_ns"], rel=1e-3)
    assert found["suspended"]["timed"] == 0


@pytest.mark.parametrize("unwinder", [name for name in UNWINDERS if name != "static libgcc"])
def test_so_does_an_operator_new_that_throws(work, thrown, unwinder):
    measure_within_bounds(work, "_Znwm", thrown(unwinder), "new", functions="@alloc")


@pytest.mark.parametrize("settings", [{"depth": 4}, {"trace": "all"}, {"clock": "monotonic"},
                                      {"events": "page-faults"}], ids=str)
def test_it_does_so_under_any_settings(work, thrown, settings):
    measure_within_bounds(work, "leaves", thrown(), "plain", **settings)


def test_it_does_so_with_every_function_selected(work, thrown):
    # The program's clock inside also sees the overhead of measuring its sleep, which is discounted.
    _, outside = map(int, work.measure(thrown(), "plain", functions="*").stdout.split())
    leaves = functions(work.report())["leaves"]
    assert leaves["calls"] == leaves["timed"] == ROUNDS
    assert ROUNDS * 3 * MS * 0.999 <= leaves["total_ns"] <= outside * 1.001


def test_gdb_walks_through_stubs_that_llvms_libunwind_has_passed(work, thrown):
    settings = work.preloaded(functions="leaves")
    commands = ["set startup-with-shell off",
                *(f"set environment {name} {value}" for name, value in settings.items()),
                "set breakpoint pending on", "break __cxa_throw", "run", "continue", "backtrace"]
    result = work.run(need("gdb"), "-nx", "-batch", *(f"-ex={line}" for line in commands),
                      "--args", thrown("LLVM's libunwind"), "plain")
    frames = re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+)", result.stdout, re.MULTILINE)
    assert frames[-4:] == ["mp_return_stubs", "mp_return_sites", "outer", "main"]


def test_the_stack_of_a_slow_call_that_threw_starts_at_its_caller(work, thrown):
    work.measure(thrown(), "plain", functions="leaves")
    calls = work.json("slow", "out.txt")["calls"]
    assert [call["stack"][:2] for call in calls] == [["outer", "main"]] * ROUNDS


@pytest.mark.parametrize("flags", [(), ("-fexceptions",)], ids=str)
@pytest.mark.parametrize("how, caller", [("exit", "start"), ("exit", "handler"), ("exit", "other"),
                                         ("cancel", "handler"), ("cancel", "other")])
def test_a_call_that_ends_with_its_thread_keeps_its_time(work, build, how, caller, flags):
    libgcc = work.run("cc", "-print-file-name=libgcc_s.so.1").stdout.strip()
    glibc = tuple(int(part) for part in platform.libc_ver()[1].split("."))
    if caller != "other" and (glibc < (2, 35) or "_dl_find_object" not in
                              work.run(need("nm"), "-D", libgcc).stdout):
        pytest.skip("this libgcc does not use _dl_find_object")
    measure_within_bounds(work, "leaves", build("probe/left.c", *flags), "end_thread", how, caller)


def test_a_cancelled_wait_keeps_its_time_and_the_hold_after_it_counts(work, left):
    measure_within_bounds(work, "pthread_cond_wait", left, "cancel_wait", functions="@lock")
    assert work.json("locks", "out.txt")["locks"][0]["hold_ns"] >= ROUNDS * 10 * MS


@pytest.mark.parametrize("flags", [(), ("-D_FORTIFY_SOURCE=2",)], ids=str)
@pytest.mark.parametrize("how", ["longjmp", "_longjmp", "signal"])
def test_calls_that_a_jump_leaves_keep_their_time(work, build, how, flags):
    found = measure_within_bounds(work, "leaves", build("probe/left.c", *flags), "jump", how)
    assert found["between"]["timed"] == found["outer"]["timed"] == ROUNDS
    assert "not timed" not in report_text(work)
    calls = work.json("slow", "out.txt", "-f", "leaves")["calls"]
    assert [call["stack"][:2] for call in calls] == [["between", "outer"]] * ROUNDS


def test_a_jump_to_a_coroutine_does_not_end_a_call(work, build):
    program = build("probe/left.c", "-U_FORTIFY_SOURCE")
    measure_within_bounds(work, "leaves", program, "switch_stacks", calls=1)


def test_the_text_and_the_page_count_the_calls_whose_end_was_not_seen(work, left):
    work.measure(left, "jump", "setcontext", functions=SELECTED)
    found = functions(work.report())
    assert (found["leaves"]["untimed"], found["outer"]["untimed_inner"]) == (3, 6)
    assert "untimed" not in found["outer"]
    page = work.monitorprof("report", "out.txt", "--format", "html").stdout
    for output in (report_text(work), page):
        assert "Counted but not timed: 3 of 3 calls of between; 3 of 3 calls of leaves." in output
        assert "Self time includes untimed calls inside: 6 in outer." in output


def test_calls_in_flight_and_those_that_need_their_return_address_are_counted_so(work, build):
    work.measure(build("named/unfinished.cpp", "-O1"), functions="exits,_setjmp")
    assert re.search(r"not timed: (\d) of \1 calls? of _setjmp; 1 of 11 calls of exits "
                     r"\(1 in flight\)\.", report_text(work))


def test_calls_that_sampling_passes_over_are_not_called_untimed(work, build):
    work.measure(build("probe/busy_inside.c"), functions="tiny", sample=10)
    tiny = functions(work.report())["tiny"]
    assert tiny["timed"] < tiny["calls"] / 2 and "not timed" not in report_text(work)
