"""What the tests of attach share."""
import platform
import re
import subprocess
from pathlib import Path

import pytest
from harness import TIME_LIMIT_S

YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")


def need_tracing():
    if platform.machine() != "x86_64":
        pytest.skip("attach is written for x86-64")
    has_capability = int(status("self", "CapEff"), 16) >> 19 & 1
    if YAMA.exists() and int(YAMA.read_text()) > (2 if has_capability else 0):
        pytest.skip("Yama forbids tracing here")


def status(pid, field):
    return re.search(rf"^{field}:\s*(\w+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1]


def start_plain(work, *command):
    """A program that says "ready", without measure.so."""
    child = subprocess.Popen([str(word) for word in command], cwd=work.path, text=True,
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                             env={"PATH": "/usr/bin:/bin"})
    work.started.append(child)
    assert child.stdout.readline() == "ready\n"
    return child


def ends_well(child):
    _, errors = child.communicate(timeout=TIME_LIMIT_S)
    assert child.returncode == 0 and not errors, errors


def attach(work, pid, *options, **run):
    return work.monitorprof("attach", pid, "--stay", "-q", "-o", "out.txt", *options, **run)


def detach(work):
    return work.monitorprof("ctl", "out.txt", "detach")


def mappings(pid):
    lines = [line.split(maxsplit=5) for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
    return [(*(int(end, 16) for end in words[0].split("-")), words[1], "".join(words[5:]))
            for words in lines]


def code_and_constants(pid, names):
    """The bytes and rights of the read-only pages, RELRO's too, of the objects with those names."""
    pages = {}
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end, rights, path in mappings(pid):
            if Path(path).name in names and rights[:2] == "r-":
                memory.seek(start)
                pages.update({at: (rights, memory.read(4096)) for at in range(start, end, 4096)})
    assert pages
    return pages
