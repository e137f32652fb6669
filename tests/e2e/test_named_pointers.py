"""A function without a patch gets a new address. Every pointer that exists by then must follow."""
import pytest
from harness import need, need_namespaces, notes
from named import counts, entries_source, linked_to, measure_unchanged, unresolved

SYMBOLIC = "-Wl,-Bsymbolic-functions"
PACKED = "-Wl,-z,pack-relative-relocs"
IN_TEXT = ("-DIN_TEXT", "-Wl,-z,notext")
# `one_byte` is too short for a patch, and `chosen` is an IFUNC.
HOLDERS = [("one_byte", ("-DRESOLVER",)), ("one_byte", (SYMBOLIC, "-DRESOLVER")),
           ("one_byte", (SYMBOLIC, PACKED)), ("one_byte", (SYMBOLIC, PACKED, *IN_TEXT)),
           ("chosen", ()), ("chosen", IN_TEXT)]


def holder(work, build, target, *flags):
    library = build("binding/holder.c", entries_source(), "-shared", "-fPIC", f"-DTARGET={target}",
                    *flags, name="libholder.so")
    if PACKED in flags and "RELR" not in work.run(need("readelf"), "-d", library).stdout:
        pytest.skip("the linker cannot pack relocations")
    return library


def check_pointers(work, target, *command):
    *ways, calls = work.run(*command).stdout.splitlines()
    assert len(ways) >= 9 and all(way.endswith(": equal") for way in ways)
    report = measure_unchanged(work, *command, functions=target)
    assert (counts(report), report["unresolved"]) == ({target: int(calls)}, [])


@pytest.mark.parametrize("target, flags", HOLDERS, ids=str)
def test_pointers_in_a_library_and_their_copies_in_the_program(work, build, target, flags):
    library = holder(work, build, target, '-DTHREAD_MODEL="initial-exec"', *flags)
    program = build("binding/uses_holder.c", "-DLINKED", "-fno-pie", "-no-pie", "-ldl",
                    *linked_to(library))
    assert work.run(need("readelf"), "-rW", program).stdout.count("_COPY") == 2
    check_pointers(work, target, program, target)


@pytest.mark.parametrize("start", [(), ("-nostartfiles",)], ids=str)
@pytest.mark.parametrize("target, flags", HOLDERS, ids=str)
def test_pointers_in_a_plugin(work, build, target, flags, start):
    check_pointers(work, target, build("binding/uses_holder.c", "-ldl"), target,
                   holder(work, build, target, *flags, *start))


@pytest.mark.parametrize("target", ["one_byte", "chosen"])
@pytest.mark.parametrize("model", ["global-dynamic", "initial-exec"])
def test_a_plugins_thread_local_pointer_follows_or_stays_unmeasured(work, build, target,
                                                                    model):
    plugin = holder(work, build, target, f'-DTHREAD_MODEL="{model}"')
    command = [build("binding/uses_holder.c", "-ldl"), target, plugin]
    # With other relocations, each thread may have got its copy during dlopen().
    if "DTPMOD" in work.run(need("readelf"), "-rW", plugin).stdout:
        check_pointers(work, target, *command)
    else:
        report = measure_unchanged(work, *command, functions=target)
        assert "thread-local" in unresolved(report)[target] and not counts(report)


@pytest.fixture
def early_program(build):
    """Its main() and a constructor are in a library that the loader starts before measure.so."""
    entries = build(f"named/{entries_source().name}", "-shared", name="libentries.so")
    early = build("binding/early.c", "-shared", "-fPIC", "-Wl,-z,initfirst", *linked_to(entries),
                  name="libearly.so")
    return build("binding/empty.c", *linked_to(early), f"-Wl,-rpath-link,{entries.parent}")


def test_a_pointer_that_an_earlier_constructor_kept(work, early_program):
    report = measure_unchanged(work, early_program, functions="one_byte,turn")
    assert counts(report) == {"one_byte": 1, "turn": 1}
    assert "constructors ran before measure.so" in notes(report)


@pytest.mark.parametrize("has_proc", [True, False])
def test_code_that_a_thread_may_be_running_is_not_patched(work, early_program, has_proc):
    settings = [f"{name}={value}" for name, value in work.preloaded(functions="turn").items()]
    command = ["env", *settings, early_program, "thread"]
    if not has_proc:
        command = [*need_namespaces("--mount"), "sh", "-c",
                   'mount -t tmpfs none /proc && exec "$@"',
                   "-", *command]
    assert work.run(*command).stdout == "equal\n"
    assert "other threads" in unresolved(work.report())["turn"]
