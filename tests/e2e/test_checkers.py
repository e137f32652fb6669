"""Programs under sanitizers and valgrind: the tool's verdicts must be what they are without us."""
import platform
import re
import subprocess

import pytest
from harness import MEASURE, MONITORPROF, functions, long, need, notes

ASAN, TSAN, LSAN, MSAN = (f"{kind}Sanitizer" for kind in ("Address", "Thread", "Leak", "Memory"))
BUGS = {ASAN: ["uses_after_free", "leaks"], TSAN: ["races", "destroys_held_lock"],
        LSAN: ["leaks"], MSAN: ["reads_uninitialised"]}
# The command, the sanitizer, and whether locks are measured beside it.
BUILDS = [
    ("gcc -fsanitize=address", ASAN, True),
    ("g++ -fsanitize=thread", TSAN, False),
    ("clang -fsanitize=thread", TSAN, False),
    ("clang++ -fsanitize=address", ASAN, None),
    ("clang -fsanitize=memory", MSAN, None),
    ("g++ -fsanitize=leak", LSAN, True),
    long("g++ -fsanitize=address,undefined -no-pie", ASAN, True),
    long("gcc -fsanitize=address -static-libasan", ASAN, None),
    long("gcc -fsanitize=thread -static-libtsan", TSAN, False),
    long("gcc -fsanitize=thread -Wl,-z,now", TSAN, False),
    long("clang -fsanitize=address -shared-libasan", ASAN, True),
    long("clang++ -fsanitize=thread", TSAN, False),
    long("clang -fsanitize=leak", LSAN, True),
]
DEPOSITS = 150


def checked(work, build, command, *more):
    compiler, *flags = command.split()
    if "-shared-libasan" in flags:
        folder = work.run(need(compiler), "-print-runtime-dir").stdout.strip()
        flags.append(f"-Wl,-rpath,{folder}")
    try:
        program = build("neighbours/checked.c", "-O1", "-w", "-fno-omit-frame-pointer", *flags,
                        *more, "-ldl", compiler=need(compiler))
    except subprocess.CalledProcessError:
        pytest.skip("this sanitizer is not installed")
    if work.run(program, status=None).returncode != 2:
        pytest.skip("this sanitizer does not run on this machine")
    return program


@pytest.fixture
def clean(build):
    """The arguments of a run without bugs, whose last child calls valloc 100 times."""
    return ["clean", build("neighbours/tls_plugin.c", "-shared", "-fPIC"),
            f"{build('recorder/processes.c')} ends return"]


def verdict(result):
    """The exit status, and each distinct summary or frame: its depth and its line of source."""
    found = re.findall(r"^SUMMARY: .*|(?:#\d+|\bat|\bby) .*(?:checked\.c:\d+|measure\.so.*)",
                       result.stderr, re.M)
    return result.returncode, {re.sub(r"0x[0-9A-Fa-f]+", "", line) for line in found}


def same_verdict(work, *command, **settings):
    alone = verdict(work.run(*command, status=None))
    assert any("checked.c" in line for line in alone[1])
    assert verdict(work.measure(*command, status=None, **settings)) == alone


def doctor(work, program):
    text = work.monitorprof("doctor", program).stdout
    return " ".join(re.search(r"^\w+ +program .*", text, re.M | re.S)[0].split())


@pytest.mark.parametrize("command, name, has_locks", BUILDS)
def test_a_sanitized_program_runs_and_both_report_and_doctor_say_what_is_measured(
        work, build, clean, command, name, has_locks):
    program = checked(work, build, command)
    if has_locks is None:
        exports = work.run(need("nm"), "-D", "--defined-only", program).stdout
        has_locks = " pthread_mutex_lock\n" not in exports
    result = work.measure(program, *clean, functions="@alloc,@lock,deposit,touch")
    assert (result.stdout, result.stderr) == (f"{DEPOSITS}\n", "")
    report = work.report()
    said = re.search(f"ran under ({name}, so (.*?) are not measured.*)", notes(report))
    assert ("locks" not in said[2]) == has_locks and "do not reach" not in notes(report)
    assert doctor(work, program) == f"problem program {program} is built with {said[1]}"
    calls = work.calls()
    assert (calls["valloc"], calls["touch"]) == (100, 4)
    assert [count for name, count in calls.items() if "deposit" in name] == [DEPOSITS]
    assert all(process["complete"] for process in report["processes"])
    locks = functions(work.report("--by", "caller")).get("pthread_mutex_lock", {"by": []})["by"]
    assert [row["calls"] for row in locks if "deposit" in str(row)] == [DEPOSITS] * has_locks


@pytest.mark.parametrize("command, name, has_locks", BUILDS)
def test_a_sanitizer_finds_the_same_bugs_with_the_same_stacks(work, build, command, name,
                                                              has_locks):
    for bug in BUGS[name]:
        same_verdict(work, checked(work, build, command), bug, functions="@alloc,@lock,checked:*")


@pytest.mark.parametrize("command", ["gcc -fsanitize=address", "g++ -fsanitize=thread",
                                     "clang -fsanitize=thread"])
def test_a_suite_with_sanitized_children_passes_under_record(work, build, clean, command):
    program = checked(work, build, command)
    suite = "for i in 1 2 3 4 5 6 7 8; do \"$@\" || exit; done; exec \"$@\""
    result = work.run(MONITORPROF, "record", "-q", "-o", "out.txt", "sh", "-c", suite, "sh",
                      program, *clean)
    assert (result.stdout, result.stderr) == (f"{DEPOSITS}\n" * 9, "")
    assert work.calls()["valloc"] == 900


@pytest.mark.parametrize("command", ["gcc -fsanitize=address", "g++ -fsanitize=thread",
                                     "clang -fsanitize=thread"])
def test_the_sanitizer_may_start_before_measure_so(work, build, clean, command):
    """As before glibc 2.34, when libpthread took the place of the first constructor."""
    first = build("neighbours/tls_plugin.c", "-shared", "-fPIC", "-Wl,-z,initfirst")
    program = checked(work, build, command, "-Wl,--no-as-needed", first)
    assert work.measure(program, *clean).stderr == ""
    assert work.calls()["valloc"] == 100 and "Sanitizer" in notes(work.report())


@pytest.mark.parametrize("order", ["{ours} {theirs}", "{theirs} {ours}"])
def test_a_preloaded_sanitizer_is_recognised(work, build, order):
    """That is how an interpreter is run with a sanitized extension."""
    checked(work, build, "gcc -fsanitize=address")
    runtime = work.run("gcc", "-print-file-name=libasan.so").stdout.strip()
    result = work.measure(build("neighbours/checked.c", "-w", "-ldl"), "leaks", status=1,
                          env={"LD_PRELOAD": order.format(ours=MEASURE, theirs=runtime)})
    assert re.search(r"#1 \S+ in open_account", result.stderr) and ASAN in notes(work.report())


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_checks_for_undefined_behaviour_are_no_obstacle(work, build, clean, compiler):
    program = checked(work, build, f"{compiler} -fsanitize=undefined")
    assert work.measure(program, *clean, functions="@alloc,deposit").stderr == ""
    assert (work.calls()["valloc"], work.calls()["deposit"]) == (101, DEPOSITS)
    assert "signed integer overflow" in work.measure(program, "overflows").stderr
    assert doctor(work, program).endswith("can be profiled")


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the stubs' rules have branches here")
def test_the_unwind_tables_hold_only_what_valgrind_and_libdw_can_read(work):
    """Whether valgrind reads them at all depends on how the linker has laid the segments out."""
    frames = work.run(need("readelf"), "--debug-dump=frames", MEASURE).stdout
    used = {re.sub(r"\d+$", "", name) for name in re.findall(r"DW_OP_(\w+)", frames)}
    assert used <= {"breg", "lit", "const1s", "plus_uconst", "deref", "and", "plus", "minus", "mul",
                    "shl", "shr", "eq", "ge", "ne"} and "deref" in used


@pytest.mark.parametrize("options, children_are_measured", [
    ("--leak-check=full", True), ("--tool=helgrind", True), long("--tool=drd", True),
    long("--tool=callgrind", True), long("--tool=massif", True),
    long("--trace-children=yes", False)])
def test_valgrind_has_nothing_to_say_of_a_clean_program(work, build, clean, options,
                                                        children_are_measured):
    command = [need("valgrind"), "-q", options, build("neighbours/checked.c", "-w", "-ldl"), *clean]
    result = work.measure(*command, functions="@alloc,@lock,deposit")
    assert (result.stdout, result.stderr) == (f"{DEPOSITS}\n", "")
    assert "ran under valgrind, so nothing" in notes(work.report())
    assert work.calls().get("valloc") == (100 if children_are_measured else None)
    assert "deposit" not in work.calls()


@pytest.mark.parametrize("options, bug", [
    ("--leak-check=full", "leaks"), ("--tool=helgrind", "races"),
    long("--tool=memcheck", "uses_after_free"), long("--tool=drd", "destroys_held_lock")])
def test_valgrind_finds_the_same_bugs_with_the_same_stacks(work, build, options, bug):
    same_verdict(work, need("valgrind"), "-q", "--error-exitcode=9", options,
                 build("neighbours/checked.c", "-w", "-ldl"), bug)


def test_doctor_does_not_approve_of_valgrind(work):
    assert re.match("problem .* nothing in it is measured", doctor(work, need("valgrind")))
