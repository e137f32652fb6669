"""Reasons to skip, asked of the kernel. Were monitorprof asked, its own faults would be skips."""
import ctypes
import errno
import os
import platform
import re
import struct
import subprocess
from pathlib import Path

import pytest
from harness import need

PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}[platform.machine()]
HARDWARE, SOFTWARE = 0, 1
USER_ONLY = 1 << 5 | 1 << 6
# perf_event_attr's type, config and flags
EVENTS = {"instructions:u": (HARDWARE, 1, USER_ONLY), "page-faults:u": (SOFTWARE, 2, USER_ONLY),
          "context-switches": (SOFTWARE, 3, 0), "cpu-migrations": (SOFTWARE, 4, 0)}
CAP_IPC_LOCK = 14


def need_event(name):
    kind, config, flags = EVENTS[name]
    attr = struct.pack("IIQ24xQ16x", kind, 64, config, flags)
    fd = ctypes.CDLL(None, use_errno=True).syscall(
        ctypes.c_long(PERF_EVENT_OPEN), attr, *map(ctypes.c_long, (0, -1, -1, 0)))
    if fd < 0:
        error = ctypes.get_errno()
        pytest.skip("this machine has no PMU" if kind == HARDWARE and error == errno.ENOENT
                    else f"the kernel refuses {name}: {os.strerror(error)}")
    os.close(fd)


def own_status(field):
    return re.search(rf"^{field}:\s*(\w+)", Path("/proc/self/status").read_text(), re.MULTILINE)[1]


def need_setuid(folder):
    if os.statvfs(folder).f_flag & os.ST_NOSUID or own_status("NoNewPrivs") != "0":
        pytest.skip("the set-user-ID bit has no effect here")


def need_no_seccomp_filter():
    if own_status("Seccomp") != "0":
        pytest.skip("the tests are under a seccomp filter")


def need_to_lock_memory():
    if not int(own_status("CapEff"), 16) >> CAP_IPC_LOCK & 1:
        pytest.skip("locking all memory takes CAP_IPC_LOCK")


def need_library(name):
    """Its path, as the loader's cache has it."""
    listed = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True)
    found = re.search(rf"=> (\S*/{re.escape(name)})$", listed, re.MULTILINE)
    return found[1] if found else pytest.skip(f"{name} is not installed")


def need_debug_file(binary):
    notes = subprocess.check_output([need("readelf"), "--notes", binary], text=True)
    folder, name = re.search(r"Build ID: (\w\w)(\w+)", notes).groups()
    if not Path(f"/usr/lib/debug/.build-id/{folder}/{name}.debug").exists():
        pytest.skip(f"the debug file of {Path(binary).name} is not installed")
