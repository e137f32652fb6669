"""A function of libc is found under whatever name its headers give it, and counts once."""
import pytest
from harness import functions, need
from named import counts, measure_unchanged, report_text

NAMES = ["open", "read", "pread", "poll", "fread", "strcpy", "strtol", "sscanf", "snprintf",
         "strncpy"]
FORTIFIED = ("-fbuiltin", "-D_FORTIFY_SOURCE=2")


def calls(report):
    return {name: count for name, count in counts(report).items() if count}


@pytest.mark.parametrize("flags", [(), FORTIFIED, (*FORTIFIED, "-D_FILE_OFFSET_BITS=64")],
                         ids=["plain", "fortified", "large files"])
def test_each_call_counts_once_under_the_name_in_the_source(work, build, flags):
    program = build("named/renamed.c", *flags)
    imports = work.run(need("nm"), "-D", program).stdout
    assert "__isoc" in imports and ("__read_chk" in imports) == bool(flags)
    for name in NAMES:
        found = calls(measure_unchanged(work, program, "12", functions=name))
        # libc opens and reads the stream too.
        own = {"open": 1, "read": 20}.get(name, 0)
        assert sum(found.values()) == 1000 + own and all(name in row for row in found), found


def test_a_role_follows_its_argument(work, build):
    work.measure(build("named/renamed.c", *FORTIFIED), "12", functions="@io")
    [row] = functions(work.report("--by", "size"))["__fread_chk"]["by"]
    work.measure(build("named/renamed.c"), "12", functions="@io")
    [plain] = functions(work.report("--by", "size"))["fread"]["by"]
    assert (row["key"], row["calls"]) == (plain["key"], 1000)


def test_leaving_a_name_out_leaves_its_other_names_out(work, build):
    report = measure_unchanged(work, build("named/renamed.c", *FORTIFIED), "12",
                               functions="str*cpy,fread,-fread,-strncpy")
    assert calls(report) == {"__strcpy_chk": 1000}


def test_a_checking_function_that_is_named_has_its_own_row(work, build):
    report = measure_unchanged(work, build("named/renamed.c", *FORTIFIED), "12",
                               functions="__poll_chk")
    assert counts(report) == {"__poll_chk": 1000}


def test_stat_counts_once_in_a_program_built_for_an_older_glibc(work, build):
    report = measure_unchanged(work, build("named/old_stat.c"), functions="stat")
    assert calls(report) == {"__xstat": 100}


def substituted(work, build, patterns):
    return measure_unchanged(work, build("named/substituted.c", *FORTIFIED), "1",
                             functions=patterns)


def notes(report):
    return [note["text"] for note in report["notes"] if note["kind"] == "shadowed"]


@pytest.mark.parametrize("name", ["longjmp", "siglongjmp", "_longjmp"])
def test_the_checking_longjmp_stands_for_all_three(work, build, name):
    assert calls(substituted(work, build, name)) == {"__longjmp_chk": 100}


@pytest.mark.parametrize("pattern, name, other", [
    ("getline", "getline", "__getdelim"), ("atoi", "atoi", "strtol"), ("ato[i]", "atoi", "strtol"),
    ("putchar", "putchar", "putc"), ("printf", "printf", "puts")])
def test_a_call_that_became_another_functions_is_remarked_on(work, build, pattern, name, other):
    report = substituted(work, build, pattern)
    assert not calls(report)
    [note] = notes(report)
    assert f"calls to {name} in substituted" in note and other in note
    assert note in report_text(work)


def test_a_function_that_the_headers_inline_is_remarked_on(work, build):
    [note] = notes(substituted(work, build, "bsearch"))
    assert "inline bsearch" in note


@pytest.mark.parametrize("patterns", ["atof", "ato[fi],-atoi", "substituted:*"])
def test_no_remark_on_what_is_not_imported_or_not_selected(work, build, patterns):
    assert not notes(substituted(work, build, patterns))
