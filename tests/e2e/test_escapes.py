"""No name steers a terminal or a spreadsheet, in any format of any command."""
import csv
import gzip
import io
import json
import os
import re
import shutil

import dumps
import pytest
from harness import MONITORPROF, PROGRAMS, need

# C0, DEL, C1 as UTF-8 and as a byte, an override, and a character that is cut short.
CONTROLS = b"\x1b]0;x\x07\x08\r\nNEXT\t\x7f\xc2\x9b2J\x9b\xe2\x80\xae\xe4\xb8"
STEERING = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
BREAKDOWNS = [word for by in "thread process caller size time rank host".split()
              for word in ("--by", by)]


def odd(label):
    return b"=" + label.encode() + CONTROLS + b"END"


def quoted(label):
    return dumps.quoted(odd(label))


def odd_section():
    """A killed process with a deadlock, a slow call and a counter. Every text in it is odd."""
    ticks = [100] * 2000 + [50_000_000]
    return dumps.sealed(
        f"process image=1 run=1 pid=7 rank=0 host={quoted('host')} end=killed\n"
        f"command {quoted('command')} {quoted('argument')}\n"
        f"clock source={quoted('clock')} hz={dumps.GHZ} started_ns={dumps.STARTED_NS} "
        f"elapsed={dumps.GHZ} probe=20 cost=35\n"
        f"settings functions={quoted('patterns')} sample=1 depth=1 trace=all recording=1\n"
        f"trace path={quoted('trace')}\n"
        f"counter id=0 name={quoted('event')} read=user\n"
        f"counter id=1 name={quoted('uncounted')} reason={quoted('why')}\n"
        f"note kind={quoted('kind')} text={quoted('note')}\n"
        f"unresolved pattern={quoted('pattern')} reason={quoted('reason')}\n"
        f"module id=1 path={dumps.quoted(b'/absent/' + odd('module'))} build_id={quoted('id')}\n"
        + dumps.function(0, odd("function"), "alloc", odd("object"))
        + dumps.function(1, "pthread_mutex_lock", "lock") + "site id=1 1:0x1000\n"
        f"lock id=1 address=64 site=1 kind={quoted('lock')}\nblame site=1 ticks=900 holds=1\n"
        + dumps.thread(1, odd("thread"))
        + dumps.row(0, ticks, site=1, size=4) + dumps.distribution("event id=0", ticks)
        + dumps.row(1, [90_000_000], site=1, lock=1, contended=1)
        + "recent 0:1:10:100:16\nheld address=64 lock=1 site=1 since=5\n"
        "open function=1 site=1 start=500 argument=64 lock=1 contended=1\n"
        + dumps.interval(0, 0, dumps.GHZ, ticks)
        + f"slow function=0 tid=1 start=5 duration=50000000 cause={quoted('cause')} 1:0x1000\n"
        "inner 0:1:10:100:16\n")


def run(work, *words, status=0):
    """Both outputs, which must be UTF-8 and hold no control but the ends of lines."""
    work.run("sh", "-c", '"$0" "$@" >stdout 2>stderr', MONITORPROF, *words, status=status)
    out, errors = ((work.path / name).read_bytes() for name in ("stdout", "stderr"))
    if "pprof" in words:
        out = b"\n".join(re.findall(rb"=\w+.*?END", gzip.decompress(out), re.S))
    for text in out.decode().replace("\r\n", "\n"), errors.decode():
        assert not STEERING.search(text), text
        assert "NEXT" not in [line[:4] for line in text.splitlines()]
    return out.decode(), errors.decode()


@pytest.fixture
def dump(work):
    name = os.fsdecode(odd("file"))
    dumps.write(work, odd_section(), name=name)
    return name


@pytest.mark.parametrize("command, shown", [
    ("report --histogram BY", "function thread host command module note pattern event uncounted"),
    ("report --format csv BY", "function object thread host command module event"),
    ("report --format csv --histogram", "function"),
    ("report --format json BY", "function thread host argument clock kind event why file"),
    ("report --format html", "function thread host module cause lock"),
    ("locks", "lock module"), ("locks --format json", "lock module"),
    ("slow", "function thread module"), ("slow --format json", "function thread cause"),
    ("top --once", "function thread command lock"), ("top --once --format json", "thread lock"),
    ("diff DUMP --by caller", "function module"), ("diff DUMP --format markdown", "function"),
    ("diff DUMP --format json", "function file"), ("diff DUMP --format html", "function file"),
    ("merge", "function thread"), ("export --format pprof", "function object module event"),
    ("export --format folded", "function module"), ("export --format hgrm -f *function*", ""),
    ("export --format chrome", "function thread command host module"),
    ("export --format openmetrics --label LABEL", "function object event label")])
def test_texts_of_a_dump_are_shown_and_steer_nothing(work, dump, command, shown):
    stand_ins = {"BY": BREAKDOWNS, "DUMP": [dump], "LABEL": [os.fsdecode(b"a=" + odd("label"))]}
    words = [part for word in command.split() for part in stand_ins.get(word, [word])]
    out = run(work, *words, dump)[0]
    assert [label for label in shown.split() if f"={label}" not in out] == []


@pytest.mark.parametrize("command", ["report", "record --", "symbols", "stat --", "ctl X",
                                     "report out.txt --format", "report out.txt -o"])
def test_errors_steer_nothing(work, command):
    dumps.write(work, dumps.mallocs([1]))
    words = [*command.split(), os.fsdecode(b"/absent/" + odd("word"))]
    assert "=word" in run(work, *words, status=None)[1]


def test_texts_of_a_binary_steer_nothing(work):
    source, program = (os.fsdecode(odd(label)) for label in ("source", "program"))
    shutil.copy(PROGRAMS / "symbols/folded.c", work.path / source)
    work.run("cc", "-g", "-fno-builtin", "-x", "c", f"./{source}", "-c", "-o", "prog.o")
    work.run(need("objcopy"), "--redefine-sym", os.fsdecode(b"load=" + odd("symbol")), "prog.o")
    work.run("cc", "prog.o", "-o", f"./{program}")
    work.measure(f"./{program}", functions="malloc,*symbol*")
    for words in (["report", "out.txt", "--by", "caller", "--format", form] for form in
                  ("text", "csv", "json")):
        out = run(work, *words)[0]
        assert "=symbol" in out and "=source" in out
    assert "=symbol" in run(work, "symbols", f"./{program}")[0]
    assert "=program" in run(work, "doctor", f"./{program}", status=None)[0]


def test_json_keeps_the_name_exact(work, dump):
    report = json.loads(run(work, "report", dump, "--format", "json")[0])
    assert report["functions"][1]["name"] == \
        odd("function").replace(b"\xe4\xb8", b"\xff\xff").decode(errors="replace")


@pytest.mark.parametrize("name, field", [
    *((name, f"'{name}") for name in ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\uff1d1", '=a,"b"']),
    ("\t=1", r"\x09=1"), ("\r\n=1", r"\x0d\x0a=1"), ("a-b;=1", "a-b;=1")])
def test_no_field_of_csv_is_a_formula(work, name, field):
    dumps.write(work, dumps.section(dumps.function(0, name), dumps.thread(), dumps.row(0, [5])))
    out = run(work, "report", "out.txt", "--format", "csv")[0]
    [record] = csv.DictReader(io.StringIO(out, newline=""))
    assert (record["name"], record["p50_ns"]) == (field, "5") and out.endswith("\r\n")
