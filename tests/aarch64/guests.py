"""Boots the AArch64 guests and adds up their tests: guests.py FOLDER [GUEST [PYTEST_ARGUMENT...]].

FOLDER holds the sysroot and the cross build. A guest has no disk and no network device.
"""
import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import host_tools

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TIME_LIMIT_S = 1200
# One instruction takes one nanosecond. So counts are exact, and a busy host upsets no timing.
COUNTED = ["-icount", "shift=0", "-smp", "1"]


@dataclass
class Guest:
    machine: list[str]
    tests: list[str]
    runs_unit_tests: bool = False


def e2e(*topics: str) -> list[str]:
    return [f"tests/e2e/test_{topic}.py" for topic in topics]


def cases(*names: str) -> list[str]:
    test = "tests/e2e/test_cases.py::test_a_case_runs_unchanged_and_is_counted_exactly"
    return [f"{test}[{name}]" for name in names]


GUESTS = {
    "max": Guest(["-cpu", "max,pmu=on,pauth-impdef=on", *COUNTED],
                 [*e2e("aarch64_features", "cases", "named_binders", "named_pointers",
                       "named_transparency"),
                  "-k", "not test_named_transparency or vectors or longjmp or self_time"]),
    # Armv8.0: no BTI, pointer authentication, SVE or single-instruction atomics.
    "a57": Guest(["-cpu", "cortex-a57,pmu=on", *COUNTED], e2e("aarch64_pmu"), runs_unit_tests=True),
    # Threads that really run at once. Its clock is the host's.
    "smp": Guest(["-cpu", "cortex-a57", "-smp", "2"],
                 cases("abort-with-live-threads", "both-cond-versions", "cancel-in-cond-wait",
                       "coroutine-changes-thread", "thread-exit-destructors")),
}


def pack(folder: Path, names: list[str]) -> bytes:
    """An archive of the kind that the kernel unpacks as its root file system."""
    return subprocess.run(["cpio", "-o0", "-Hnewc", "-R0:0", "--quiet"], cwd=folder, check=True,
                          input="\0".join(names).encode(), stdout=subprocess.PIPE).stdout


def everything_in(folder: Path) -> list[str]:
    return [os.path.relpath(os.path.join(parent, name), folder)
            for parent, folders, files in os.walk(folder) for name in folders + files]


def unit_tests(build: Path) -> list[list[str]]:
    tests = json.loads((build / "meson-info/intro-tests.json").read_text())
    return [test["cmd"] for test in tests]


def common_files(folder: Path) -> bytes:
    """The sysroot at /, and the checkout and the build at the paths that they have here."""
    build = folder / "build"
    system = [name for name in everything_in(folder / "sysroot")
              if not name.endswith(".a") and not name.startswith(("usr/include", "boot/vmlinuz"))]
    tracked = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT,
                                      text=True).splitlines()
    ours = {*(ROOT / name for name in tracked), *(Path(test[0]) for test in unit_tests(build)),
            *build.glob("lib/**/*.so*"), *(build / "prefix").rglob("*"),
            *ROOT.glob("tests/**/__pycache__/*")}
    ours = {path for path in ours if path.exists()}
    ours.update([parent for path in ours for parent in path.parents])
    return (pack(folder / "sysroot", system) +
            pack(Path("/"), sorted(str(path)[1:] for path in ours if path != path.parent)))


def own_files(guest: Guest, place: Path, build: Path) -> bytes:
    root = place / "root"
    for name in "dev", "proc", "sys", "run", "tmp", "usr/local/bin":
        (root / name).mkdir(parents=True)
    shutil.copy(HERE / "init", root)
    for tool, command in host_tools.TOOLS.items():
        if shutil.which(command[0]):
            (root / "usr/local/bin" / tool).symlink_to(HERE / "on-host")
    scratch = place / "scratch"
    job = [["cd", str(ROOT)], ["mkdir", "-p", str(scratch)],
           ["export", f"GUEST_SCRATCH={scratch}", f"MONITORPROF_PREFIX={build}/prefix"],
           *(["tests/aarch64/run-unit-test", *test]
             for test in unit_tests(build) if guest.runs_unit_tests),
           ["python3", "-m", "pytest", "--color=no", "--tb=short", "-pno:cacheprovider",
            f"--basetemp={scratch}", *guest.tests]]
    (root / "job").write_text("".join(shlex.join(words) + "\n" for words in job))
    return pack(root, everything_in(root))


def boot(guest: Guest, place: Path, sysroot: Path) -> str:
    """Returns what the console showed."""
    ours, theirs = socket.socketpair()
    server = threading.Thread(target=host_tools.serve, daemon=True, args=(
        ours.makefile("rb"), ours.makefile("wb"), place / "scratch", sysroot))
    server.start()
    with theirs:
        subprocess.run(
            ["timeout", "--foreground", str(TIME_LIMIT_S), "qemu-system-aarch64", "-M", "virt",
             "-accel", "tcg", *guest.machine, "-m", "2G", "-nodefaults", "-nic", "none",
             "-display", "none", "-no-reboot", "-serial", f"file:{place}/console",
             "-device", "virtio-serial-device", "-device", "virtserialport,chardev=tools",
             "-chardev", f"socket,id=tools,fd={theirs.fileno()}",
             "-kernel", next(sysroot.glob("boot/vmlinuz-*")), "-initrd", place / "initrd",
             "-append", "console=ttyAMA0 quiet panic=-1 cryptomgr.notests"],
            stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
    return (place / "console").read_text(errors="replace")


def tally(console: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    summaries = re.findall(r"^(?:unit tests of \S+:|=+) (\d+ \w+.*)$", console, re.MULTILINE)
    for number, outcome in re.findall(r"(\d+) (passed|failed|skipped|error)", " ".join(summaries)):
        counts["failed" if outcome == "error" else outcome] += int(number)
    if not re.search(r"^=+ \d+ \w+.* in [\d.]+s", console, re.MULTILINE):
        print("The guest stopped before its tests had ended.")
        counts["failed"] += 1
    return counts


def main() -> int:
    folder = Path(sys.argv[1])
    guests = GUESTS
    if name := "".join(sys.argv[2:3]):
        if name not in GUESTS:
            sys.exit(f"There is no guest '{name}', only {', '.join(GUESTS)}.")
        chosen = GUESTS[name]
        guests = {name: Guest(chosen.machine, sys.argv[3:]) if sys.argv[3:] else chosen}
    # Leaves the tests' byte code, which is slow to make under emulation.
    subprocess.run([sys.executable, "-m", "pytest", "--collect-only",], cwd=ROOT,
                   stdout=subprocess.DEVNULL)
    common = common_files(folder)

    def run(name: str) -> Counter[str]:
        place = folder / "guests" / name
        shutil.rmtree(place, ignore_errors=True)
        own = own_files(guests[name], place, folder / "build")
        (place / "initrd").write_bytes(common + own)
        console = boot(guests[name], place, folder / "sysroot")
        (place / "initrd").unlink()
        print(f"Guest {name}:\n{console}", flush=True)
        return tally(console)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        total = sum(pool.map(run, guests), Counter[str]())
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return 1 if total["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
