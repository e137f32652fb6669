"""Writes dumps with known contents, straight from docs/dump-format.md."""
import itertools
import math
from collections import Counter

HEADER = "monitorprof dump 1\n"
GHZ = 1_000_000_000
STARTED_NS = 1_700_000_000 * GHZ
IMAGES = itertools.count(1)


def quoted(text):
    data = text if isinstance(text, bytes) else text.encode()
    return '"' + "".join("\\" + chr(byte) if byte in b'"\\' else
                         chr(byte) if 32 <= byte < 127 else f"\\x{byte:02x}"
                         for byte in data) + '"'


def fields(values):
    return "".join(f" {key}={value}" for key, value in values.items())


def lowest(value, bits):
    """The start of a value's bucket, with 2^bits buckets to a doubling."""
    shift = max(min(value, 2**48 - 1).bit_length() - 8, 0) + 7 - bits
    return min(value, 2**48 - 1) >> shift << shift


def distribution(record, values, bits=7):
    buckets = sorted(Counter(lowest(value, bits) for value in values).items())
    least = min(values) if bits == 7 else buckets[0][0]
    return (f"{record} sum={sum(values)} min={least} max={max(values)}\n"
            "buckets " + " ".join(f"{value}:{count}" for value, count in buckets) + "\n")


def function(number, name, role="plain", library="libc.so.6"):
    return (f"function id={number} name={quoted(name)} object={quoted(library)} "
            f"binding=preload role={role}\n")


def thread(tid=1, name="main", **more):
    return f"thread tid={tid} name={quoted(name)}{fields(more)}\n"


def row(number, ticks, **more):
    values = {"function": number, "count": len(ticks), "self": sum(ticks), **more}
    return f"calls{fields(values)}\n" + (distribution("time", ticks) if ticks else "")


def interval(number, start, width, ticks, **more):
    return (f"interval function={number} start={start} width={width}{fields(more)}\n"
            + distribution("time", ticks, bits=3))


def sealed(text):
    check = 2166136261
    for byte in text.encode():
        if byte > 0x20:
            check = (check ^ byte) * 16777619 % 2**32
    return f"{text}end check={check:#x}\n"


def section(*records, image=None, hz=GHZ, elapsed=GHZ, after_ns=0, sample=1, clock="",
            settings="", **process):
    process = {"image": image or next(IMAGES), "run": 1, "pid": 7, "host": '"lab"', "end": "exit",
               **process}
    return sealed(f"process{fields(process)}\n"
                  'command "./prog" "--fast"\n'
                  f"clock source=tsc hz={hz} started_ns={STARTED_NS + after_ns} "
                  f"elapsed={elapsed} probe=20 cost=35 {clock}\n"
                  f'settings functions="@alloc" sample={sample} depth=1 recording=1 {settings}\n'
                  + "".join(records))


def mallocs(ticks, **options):
    return section(function(0, "malloc", "alloc"), thread(), row(0, ticks), **options)


def write(work, *parts, name="out.txt"):
    path = work.path / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(HEADER + "".join(parts))
    return path


def view(work, *arguments):
    """The text of a command on the dump that was written; by default, of the report."""
    return work.text(*(arguments or ["report"]), "out.txt")


def percentile(values, per_mille):
    return sorted(values)[math.ceil(len(values) * per_mille / 1000) - 1]
