"""At each limit the program runs as before, and only past it is something left out, with a note."""
import platform
import shutil

import pytest
from harness import long, need, notes
from named import counts, entries_source, linked_to, measure_unchanged, report_text, unresolved


def compile_text(work, text, output, *flags):
    work.run(need("cc"), *flags, "-o", output, "-", input=text)


def names(count):
    return [f"f{i:05}" for i in range(count)]


def first(count):
    """Patterns for the first `count` of those names."""
    digits = f"{count:05}"
    return ",".join(f"f{digits[:place]}[0-{int(digit) - 1}]" + "[0-9]" * (4 - place)
                    for place, digit in enumerate(digits) if digit != "0")


def check_both_sides(work, program, limit, complaint):
    for count in limit - 1, limit, limit + 1:
        report = measure_unchanged(work, program, functions=first(count))
        assert counts(report) == dict.fromkeys(names(min(count, limit)), 1)
        reasons = list(unresolved(report).values())
        assert (complaint in " ".join([notes(report), *reasons])) == (count > limit)
        assert len(reasons) <= (count > limit)


def program_of(work, count, body):
    """A program that calls each of `count` functions once, from one place."""
    if platform.machine() != "x86_64":
        pytest.skip("its functions are written for x86-64")
    each = "".join(f".type {f},@function; {f}: {body}; ret; .size {f}, .-{f}\n"
                   f".pushsection .data; .quad {f}; .popsection\n" for f in names(count))
    compile_text(work, ".data; .globl table; table:; .text; nothing: ret\n" + each
                 + ".data; .quad 0", "functions.o", "-c", "-xassembler", "-Wa,--noexecstack")
    compile_text(work, "extern void (*table[])(void);"
                 "int main(void) { for (int i = 0; table[i]; i++) table[i](); }",
                 "program", "functions.o", "-xc")
    return "./program"


@pytest.fixture
def plugin(work):
    compile_text(work, "int work(void) { return 1; }", "plugin.so", "-shared", "-fPIC", "-xc")
    return "./plugin.so"


def test_the_limit_of_functions(work):
    program = program_of(work, 33000, "mov $1, %eax")
    limit = len(counts(measure_unchanged(work, program, functions=first(33000))))
    assert 32768 - 100 < limit < 32768
    check_both_sides(work, program, limit, "there is room for 32768 functions")


@pytest.mark.parametrize("target", ["chosen", "one_byte"])
def test_past_the_limit_of_functions_those_without_a_patch_keep_their_address(work, build, target):
    program_of(work, 33000, "mov $1, %eax")
    library = build("binding/holder.c", entries_source(), "-shared", "-fPIC", f"-DTARGET={target}",
                    name="libholder.so")
    program = build("binding/uses_holder.c", "-DLINKED", work.path / "functions.o", "-ldl",
                    *linked_to(library))
    report = measure_unchanged(work, program, target, functions=f"{first(33000)},{target}")
    assert target not in counts(report) and "there is room for 32768 functions" in notes(report)


@pytest.mark.parametrize("command", [
    ["gcc", "-S", "-xc", "-o-", "-"], long(["clang", "-S", "-xc", "-o-", "-"]),
    long(["node", "-p", "6 * 7"]), long(["java", "--version"])], ids=lambda command: command[0])
def test_a_large_program_runs_with_every_function_selected(work, command):
    report = measure_unchanged(work, need(command[0]), *command[1:], functions="*",
                               input="int twice(int x) { return 2 * x; }")
    assert sum(calls > 0 for calls in counts(report).values()) > 200


def test_the_room_for_stubs(work):
    program = program_of(work, 32000, "jz 1f; call nothing; 1:")
    report = measure_unchanged(work, program, functions=first(32000))
    limit, listed = len(counts(report)), len(unresolved(report))
    assert limit > 20000
    assert f"{32000 - limit - listed:,} more functions of program" in report_text(work)
    check_both_sides(work, program, limit, "no room for more stubs")


def test_the_limit_of_functions_without_a_patch(work):
    compile_text(work, "static void code(void) {}" + "".join(
        f"static void *r{name}(void) {{ return code; }}"
        f'void {name}(void) __attribute__((ifunc("r{name}")));' for name in names(1025)),
        "libmany.so", "-shared", "-fPIC", "-xc")
    calls = "".join(f"void {name}(void); {name}();" for name in names(1025))
    compile_text(work, f"int main(void) {{ {calls} }}", "program", "-Wl,--no-as-needed",
                 "./libmany.so", "-xc")
    check_both_sides(work, "./program", 1024, "at most 1024")


def plugins_up_to(work, host, plugin, total):
    """Copies that bring the host to `total` objects. The first and the last are wanted."""
    linked = work.run(host, env={"LD_TRACE_LOADED_OBJECTS": 1}).stdout.splitlines()
    own = 1 + sum("/" in line for line in linked)
    paths = ["./wanted1.so", *(f"./other{i}.so" for i in range(total - own - 2)), "./wanted2.so"]
    for path in paths:
        shutil.copy(work.path / plugin, work.path / path)
    return paths


@pytest.mark.parametrize("total", [2047, 2048, 2049])
def test_the_limit_of_loaded_objects(work, build, plugin, total):
    host = build("named/many_plugins.c", "-ldl")
    report = measure_unchanged(work, host, *plugins_up_to(work, host, plugin, total),
                               functions="wanted*:work")
    assert sorted((f["object"], f["calls"]) for f in report["functions"]) == [
        ("wanted1.so", 1), ("wanted2.so", 1)][:1 if total > 2048 else 2]
    assert ("more than 2048 objects are loaded" in notes(report)) == (total > 2048)


def test_an_object_past_the_limit_is_not_bound_later_while_it_runs(work, build, plugin):
    host = build("named/many_plugins.c", "-ldl")
    report = measure_unchanged(work, host, *plugins_up_to(work, host, plugin, 2049), "-./other0.so",
                               "./other0.so", "./wanted2.so", functions="wanted*:work")
    assert [f["object"] for f in report["functions"]] == ["wanted1.so"]


@pytest.mark.parametrize("isolated_first", [True, False])
def test_another_namespace_is_reported_as_not_measured(work, build, plugin, isolated_first):
    if tuple(int(part) for part in platform.libc_ver()[1].split(".")) < (2, 35):
        pytest.skip("glibc tells of namespaces from 2.35 on")
    plugins = [f"+{plugin}", plugin] if isolated_first else [plugin, f"+{plugin}"]
    report = measure_unchanged(work, build("named/many_plugins.c", "-ldl"), *plugins,
                               functions="work")
    assert counts(report) == {"work": 1}
    assert "another namespace" in report_text(work)
