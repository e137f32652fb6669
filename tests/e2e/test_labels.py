"""Labels tell apart what differs side by side, and match what is the same across runs."""
import gzip
import json
import re
import shutil
from collections import Counter

import dumps
import pytest
from harness import PROGRAMS, functions, need
from test_namesakes import compile_part, link_two, plugin, rows

ONE, TWO = "h1e710b831d38d284", "h37a6a0ec9e8dd2a2"
BOTH_PLUGINS = "open a/plugin.so call 100 open b/plugin.so call 300".split()


def sites(work, *files):
    report = work.json("report", *(files or ["out.txt"]), "--by", "caller")
    return {row["key"]: row["calls"] for row in functions(report)["valloc"]["by"]}


def folded(work, function, frames=2):
    text = work.monitorprof("export", "out.txt", "--format", "folded", "--weight", "calls",
                            "-f", function).stdout
    counts = Counter()
    for stack, count in (line.rsplit(" ", 1) for line in text.splitlines()):
        # Those that were sampled have more frames.
        counts[";".join(stack.split(";")[-frames:])] += int(count)
    return counts


def diff(work, before, after, *options):
    return work.json("diff", before, after, *options)


def changes(entries, name="readable"):
    return {each[name]: (each["calls"]["before"], each["calls"]["after"]) for each in entries}


def parts(document):
    return changes(functions(document)["valloc"]["by"], "key")


def test_static_callers_in_files_of_one_name_are_apart_in_every_view(work):
    link_two(work, "a/util.c", "b/util.c")
    work.measure("./prog", slow="1ns")
    assert sites(work) == {"flush (a/util.c:14)": 100, "flush (b/util.c:14)": 300}
    assert folded(work, "valloc") \
        == {"flush (a/util.c);valloc": 100, "flush (b/util.c);valloc": 300}
    assert parts(diff(work, "out.txt", "out.txt", "--by", "caller")) \
        == {"flush (a/util.c)": (100, 100), "flush (b/util.c)": (300, 300)}
    work.monitorprof("export", "out.txt", "--format", "pprof", "-o", "out.pb.gz")
    assert b"flush (b/util.c)" in gzip.decompress((work.path / "out.pb.gz").read_bytes())
    assert ',"flush (b/util.c)",' in work.monitorprof(
        "report", "out.txt", "--format", "html").stdout.replace("\\/", "/")


def test_a_site_is_qualified_only_where_it_collides(work):
    link_two(work, "log.c", "disk.c")
    work.measure("./prog")
    assert sites(work) == {"flush (log.c:14)": 100, "flush (disk.c:14)": 300}
    assert folded(work, "valloc") == {"flush (log.c);valloc": 100, "flush (disk.c);valloc": 300}


def test_static_callers_without_debug_information_go_by_their_addresses(work):
    link_two(work, "a/util.c", "b/util.c", "-Wl,--strip-debug")
    work.measure("./prog")
    addresses = [int(line.split()[0], 16) for line in work.run("nm", "-n", "prog").stdout
                 .splitlines() if line.endswith(" flush")]
    assert folded(work, "valloc") == {f"flush ({address:#x});valloc": calls
                                      for address, calls in zip(addresses, (100, 300))}


@pytest.mark.parametrize("flags, label", [
    ([], r"flush \(part\.c:14 in (.)/plugin\.so\)"), (["-g0"], r"flush \((.)/plugin\.so\+0x\w+\)"),
    (["-s"], r"(.)/plugin\.so\+0x\w+")])
def test_plugins_of_one_name_are_two_callers(work, build, flags, label):
    plugin(work, "a/plugin.so", *flags)
    plugin(work, "b/plugin.so", *flags, factor=5)
    work.measure(build("namesakes/host.c"), *BOTH_PLUGINS)
    assert {re.fullmatch(label, key)[1]: calls for key, calls in sites(work).items()} \
        == {"a": 100, "b": 300}
    assert sorted(folded(work, "valloc").values()) == [100, 300]


def test_copies_of_a_plugin_are_one_function_and_one_caller(work, build):
    plugin(work, "a/plugin.so")
    shutil.copytree(work.path / "a", work.path / "b")
    work.measure(build("namesakes/host.c"), *BOTH_PLUGINS, functions="flush,valloc", trace="all")
    assert rows(work, "-f", "flush") == {"flush": 400}
    assert sites(work) == {"flush (part.c:14)": 400}
    events = json.loads(work.monitorprof("export", "out.txt", "--format", "chrome").stdout)
    assert sum(each["name"] == "flush" for each in events["traceEvents"]) == 400


def test_diff_matches_namesakes_across_builds_in_two_folders(work):
    for folder, flags in ("old", []), ("new", ["-falign-functions=512"]):
        (work.path / folder).mkdir()
        for part, entry in ("a", "first"), ("b", "second"):
            compile_part(work, f"{folder}/{part}/util.c", f"{entry}.o", "-c", *flags, entry=entry)
        (work.path / "main.c").write_text(
            "void first(int), second(int); int main(void) { first(100); second(300); }")
        work.run("cc", "main.c", "first.o", "second.o", "-o", f"{folder}/prog")
        work.measure(f"{folder}/prog", functions="flush,valloc", output=f"{folder}.txt")
    document = diff(work, "old.txt", "new.txt", "--by", "caller", "--fail-if", "flush:calls>10%")
    assert sorted(changes(document["functions"]).values()) == [(100, 100), (300, 300), (400, 400)]
    assert parts(document) == {"flush (a/util.c)": (100, 100), "flush (b/util.c)": (300, 300)}


def named(number, name, library="libw.so", **places):
    return (f"function id={number} name={dumps.quoted(name)} object={dumps.quoted(library)}"
            + dumps.fields({key: dumps.quoted(value) for key, value in places.items()})
            + " binding=patch role=plain\n")


def write(work, name, run, *entries):
    """Each entry is a function's calls, and its places."""
    dumps.write(work, dumps.section(
        *(named(i, "work", **places) for i, (_, places) in enumerate(entries)), dumps.thread(),
        *(dumps.row(i, [50] * calls) for i, (calls, _) in enumerate(entries)), run=run), name=name)


@pytest.mark.parametrize("other", [{}, {"folder": "/v2/"}])
def test_one_library_on_two_hosts_or_in_an_old_dump_is_one_row(work, other):
    write(work, "all/1.txt", 1, (10, {"folder": "/v1/"}))
    write(work, "all/2.txt", 2, (30, other))
    assert [(each["readable"], each["calls"], each["timed"], len(each["by"]))
            for each in work.json("report", "all", "--by", "process")["functions"]] \
        == [("work", 40, 40, 2)]
    assert work.json("report", "all")["total_ns"] == 40 * 50


def test_a_missing_folder_is_not_guessed_among_several(work):
    write(work, "all/1.txt", 1, (5, {}))
    write(work, "all/2.txt", 2, (10, {"folder": "/a/"}), (30, {"folder": "/b/"}))
    assert {each["readable"]: each["calls"] for each in work.json("report", "all")["functions"]} \
        == {"work": 5, "work (/a/)": 10, "work (/b/)": 30}


@pytest.mark.parametrize("before, after, right, note", [
    ([{"folder": "/old/a/"}, {"folder": "/old/b/"}], [{"folder": "/new/a/"}, {"folder": "/new/b/"}],
     {"work (a/libw.so)": (10, 10), "work (b/libw.so)": (30, 30)}, ""),
    ([{"library": "a.so"}], [{"library": "a.so"}, {"library": "b.so"}],
     {"work (a.so)": (10, 10), "work (b.so)": (None, 30)}, ""),
    ([{"source": "u.c 0x900"}, {"source": "u.c 0x1000"}],
     [{"source": "u.c 0x1000"}, {"source": "u.c 0x1700"}],
     {"work (u.c #1/2)": (10, 10), "work (u.c #2/2)": (30, 30)}, "by their order"),
    ([{}], [{"source": "log.c"}, {"source": "disk.c"}], {"work": (10, 40)}, "added up"),
    ([{"library": "old"}, {}], [{"library": "new"}, {}],
     {"work": (10, 10), "work (libw.so)": (30, 30)}, "added up")])
def test_diff_matches_by_what_lasts(work, before, after, right, note):
    write(work, "1.txt", 1, *zip((10, 30), before))
    write(work, "2.txt", 2, *zip((10, 30), after))
    document = diff(work, "1.txt", "2.txt")
    assert changes(document["functions"]) == right
    assert [note in each for each in document["notes"]] == ([True] if note else [])


def test_symbols_that_read_the_same_are_told_apart(work):
    add = "_ZN4shop13Cart$LT$T$GT$3add17{}E".format
    names = [add(ONE), add(TWO), "_ZN1WD0Ev", "_ZN1WD2Ev"]
    dumps.write(work, dumps.section(
        *(named(i, name) for i, name in enumerate(names)), dumps.thread(),
        *(dumps.row(i, [50] * (i + 1)) for i in range(4))))
    right = {f"shop::Cart<T>::add ({ONE})": 1, f"shop::Cart<T>::add ({TWO})": 2,
             "W::~W() (_ZN1WD0Ev)": 3, "W::~W() (_ZN1WD2Ev)": 4}
    assert rows(work) == right
    assert folded(work, "*") == {f"(other callers);{name}": calls for name, calls in right.items()}
    assert set(changes(diff(work, "out.txt", "out.txt")["functions"])) == set(right)


def test_instances_of_a_rust_function_are_two_callers(work):
    for entry, instance in ("first", ONE), ("second", TWO):
        compile_part(work, "part.c", f"{entry}.o", "-c", entry=entry,
                     worker=f"_ZN1r3put17{instance}E")
    (work.path / "main.c").write_text(
        "void first(int), second(int); int main(void) { first(100); second(300); }")
    work.run("cc", "main.c", "first.o", "second.o", "-o", "prog")
    work.measure("./prog")
    assert sites(work) == {f"r::put ({ONE} in part.c:14)": 100,
                           f"r::put ({TWO} in part.c:14)": 300}


def test_lambdas_that_line_tables_leave_nameless_go_by_their_lines(work):
    work.run(need("clang++"), "-O2", "-gline-tables-only", PROGRAMS / "namesakes/lambdas.cpp",
             "-o", "prog")
    work.measure("./prog")
    assert folded(work, "valloc", 3) == {"main;operator() (lambdas.cpp:7);valloc": 1,
                                         "main;operator() (lambdas.cpp:8);valloc": 2}


@pytest.mark.parametrize("alias", ["_IO_flush", '"flush_now@@V1"'])
def test_a_library_s_own_aliases_are_not_taken_for_folded_functions(work, build, alias):
    (work.path / "versions").write_text("V1 { global: *; };")
    (work.path / "alias.h").write_text(
        f"__asm__({json.dumps(f'.globl {alias}; .set {alias}, flush')});")
    plugin(work, "plugin.so", "-include", "alias.h", "-Wl,--version-script=versions")
    work.measure(build("namesakes/host.c"), *"open ./plugin.so call 100".split())
    assert "one copy" not in work.monitorprof("report", "out.txt", "--by", "caller").stderr


def test_messages_name_the_object_and_say_each_thing_once(work):
    dumps.write(work, dumps.section(
        named(0, "step", "one"), named(1, "step", "two"), named(2, "step", "libc.so.6"),
        dumps.thread(), dumps.row(0, [], count=30), dumps.row(1, [], count=20)))
    text = work.text("report", "out.txt")
    assert "30 of 30 calls of step (one); 20 of 20 calls of step (two)." in text
    assert "Never called: step (libc.so.6)." in text and "No times" not in text
    assert {each["reason"] for each in work.report()["functions"]} \
        == {"its calls were counted but could not be timed", "never called"}
    assert "no time for step (two): its calls were counted" in work.monitorprof(
        "export", "out.txt", "--format", "folded").stderr


def test_what_is_not_measured_for_one_reason_is_said_in_one_sentence(work):
    refused = [*((f"_dl_{i}", "ld.so: it is the loader") for i in range(8)),
               ("_ZN1a1bEi", "prog: it is too short")]
    dumps.write(work, dumps.section(
        *(f'unresolved pattern="{name}" reason="{name} in {why}"\n' for name, why in refused),
        'unresolved pattern="typo" reason="no loaded object exports it"\n',
        *(f'note kind=limit text="{i}000 more functions of lib{i}.so are not measured: too many"\n'
          for i in range(1, 8)),
        *(f'note kind=untimed text="{name} depends on its return address, so it is counted and not '
          'timed"\n' for name in ("setjmp", "_Z4jumpv"))))
    assert work.text("report", "out.txt").split("each timed call. ")[1] == (
        "Not measured: a::b(int) in prog: it is too short "
        "Not measured: _dl_0, _dl_1, _dl_2, _dl_3, _dl_4 and 3 more in ld.so: it is the loader "
        "Not measured: typo: no loaded object exports it "
        "Note: 7,000 more functions of lib7.so, 6,000 of lib6.so, 5,000 of lib5.so, "
        "4,000 of lib4.so, 3,000 of lib3.so and 3,000 of 2 other objects "
        "are not measured: too many "
        "Note: each of jump(), setjmp depends on its return address, "
        "so it is counted and not timed")
    assert (len(work.report()["unresolved"]), len(work.report()["notes"])) == (10, 9)


def test_an_inner_call_that_an_old_dump_puts_past_the_end_is_kept_without_an_offset(work):
    dumps.write(work, dumps.section(
        named(0, "outer"), named(1, "first"), named(2, "last"),
        "slow function=0 tid=1 start=1000 duration=500 argument=0 cause=unknown\n",
        "inner 1:0:1100:50:0 2:0:1900:40:0\n"))
    [call] = work.json("slow", "out.txt")["calls"]
    assert [(each["function"], each["offset_ns"], each["duration_ns"]) for each in call["inner"]] \
        == [("first", 100, 50), ("last", None, 40)]
    assert "inner_truncated" not in call and "ns last, from" in work.text("slow", "out.txt")


@pytest.mark.parametrize("sysroot", ["nowhere", "out.txt"])
@pytest.mark.parametrize("command", ["report", "locks", "slow", "top --once", "diff out.txt",
                                     "export --format folded"])
def test_a_sysroot_must_be_a_folder(work, command, sysroot):
    dumps.write(work, dumps.mallocs([50]))
    assert f"--sysroot: {sysroot}: " in work.monitorprof(
        *command.split(), "out.txt", "--sysroot", sysroot, status=2).stderr


def test_the_sites_of_a_lock_are_told_apart_and_findings_keep_the_sysroot(work):
    for part in "ab":
        (work.path / part).mkdir()
        (work.path / part / "util.c").write_text(
            "#include <pthread.h>\n#include <stdlib.h>\nextern pthread_mutex_t *common;\n"
            "static void take(void) { pthread_mutex_t *own = malloc(64);"
            " pthread_mutex_init(own, 0); pthread_mutex_lock(own); pthread_mutex_unlock(own);"
            " pthread_mutex_lock(common); pthread_mutex_unlock(common); }\n"
            f"void run_{part}(int n) {{ while (n--) take(); }}\n")
    (work.path / "main.c").write_text(
        "#include <pthread.h>\n#include <stdlib.h>\n"
        "pthread_mutex_t table, *common = &table; void run_a(int), run_b(int);"
        "void xmalloc(void) { free(valloc(1)); }"
        "int main(void) { run_a(1); run_b(3); for (int i = 0; i < 2000; i++) xmalloc(); }")
    work.run("cc", "-g", "main.c", "a/util.c", "b/util.c", "-o", "prog")
    work.measure("./prog")
    locks = work.json("locks", "out.txt", "--by", "site")["locks"]
    assert {lock["name"]: {site["site"]: site["acquisitions"] for site in lock["holders"]}
            for lock in locks} == {
        "table": {"take (a/util.c:4)": 1, "take (b/util.c:4)": 3},
        "mutex initialised in take (a/util.c:4)": {"take (a/util.c:4)": 1},
        "mutex initialised in take (b/util.c:4)": {"take (b/util.c:4)": 3}}
    shutil.copytree(work.path, work.path / f"root{work.path}", ignore=lambda *_: ["root"])
    work.run("cc", "-g", "-Wl,--build-id=md5", "main.c", "a/util.c", "b/util.c", "-o", "prog")
    work.measure("./prog", output="rebuilt.txt")
    both = work.json("locks", "out.txt", "rebuilt.txt", "--by", "site", "--sysroot", "root")
    assert sorted(lock["name"] for lock in both["locks"]) == sorted(each["name"] for each in locks)
    findings = work.report("--by", "caller", "--sysroot", "root")["findings"]
    assert {each["command"].split("out.txt")[1] for each in findings} == {" --sysroot root"}
