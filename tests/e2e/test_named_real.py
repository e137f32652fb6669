"""Real programs, with counts and patches checked against valgrind and objdump."""
import collections
import re

from harness import need
from machine import need_debug_file, need_library
from named import counts, measure_unchanged

SQL = """
create table t(k integer primary key, v text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 500)
  insert into t select i, printf('%x', i * 7919 % 1009) from n;
create index by_v on t(v);
select v, count(*), sum(k) from t group by substr(v, 1, 2) order by 3 desc;
"""
PYTHON = """
import decimal, json, re, sqlite3, threading
out = []
def work():
    out.append(json.dumps({i: re.sub("[13]", "x", str(decimal.Decimal(i) / 7)) for i in range(50)}))
thread = threading.Thread(target=work); thread.start(); thread.join()
try: 1 / 0
except ZeroDivisionError as error: out.append(str(error))
print(out, sqlite3.connect(":memory:").execute("select 6 * 7").fetchall())
"""


def callgrind_counts(work, *command):
    work.run(need("valgrind"), "--tool=callgrind", "--callgrind-out-file=callgrind.out",
             "--compress-strings=no", "--separate-recs=1", *command, input=SQL)
    calls = collections.Counter()
    text = (work.path / "callgrind.out").read_text()
    for name, count in re.findall(r"^cfn=(.*)\ncalls=(\d+)", text, re.MULTILINE):
        calls[name] += int(count)
    return calls


def test_counts_in_sqlite_agree_with_callgrind(work):
    command = [need("sqlite3"), "-init", "/dev/null", ":memory:"]
    names = ["sqlite3_step", "sqlite3_prepare_v2", "sqlite3_column_text", "sqlite3VdbeExec",
             "sqlite3BtreeInsert", "sqlite3Malloc", "malloc", "realloc"]
    expected = callgrind_counts(work, *command)
    report = measure_unchanged(work, *command, functions=",".join(names), input=SQL)
    assert counts(report) == {name: expected[name] for name in names}
    assert min(counts(report).values()) > 0


def test_counts_of_static_functions_agree_with_callgrind(work):
    command = [need("sqlite3"), "-init", "/dev/null", ":memory:"]
    names = ["sysmalloc", "_int_malloc", "_int_free", "new_do_write"]
    need_debug_file(need_library("libc.so.6"))
    expected = callgrind_counts(work, *command)
    calls = counts(measure_unchanged(work, *command, functions=",".join(names), input=SQL))
    assert len(calls) == len(names) and min(calls.values()) > 0
    assert calls == {name: expected[name] for name in calls}


def test_sqlite_runs_with_its_whole_library_selected(work):
    report = measure_unchanged(work, need("sqlite3"), ":memory:", functions="libsqlite3*:*",
                               input=SQL)
    assert sum(calls > 0 for calls in counts(report).values()) > 200
    assert not report["unresolved"]


def test_python_runs_with_its_whole_api_selected(work):
    report = measure_unchanged(work, need("/usr/bin/python3"), "-c", PYTHON, functions="Py*")
    assert sum(calls > 0 for calls in counts(report).values()) > 200
    assert counts(report)["PyInit__sqlite3"] == 1
