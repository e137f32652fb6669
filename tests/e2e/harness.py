"""Builds test programs and runs them under the tree installed at MONITORPROF_PREFIX."""
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/programs"
PREFIX = Path(os.environ.get("MONITORPROF_PREFIX", ROOT / "build/prefix")).resolve()
MONITORPROF = PREFIX / "bin/monitorprof"
MEASURE = PREFIX / "lib/measure.so"
TIME_LIMIT_S = 120


def need(program):
    """The path of a program, or a skip that names it."""
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def long(*values):
    """Parameters that only scripts/test-long tries."""
    return pytest.param(*values, marks=pytest.mark.long)


def wait_until(condition, what):
    deadline = time.monotonic() + TIME_LIMIT_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.01)
    return result


def need_root():
    if os.geteuid():
        pytest.skip("this takes root")


def need_namespaces(*options):
    """The start of a command that runs in namespaces of its own, or a skip."""
    unshare = [need("unshare"), *([] if os.geteuid() == 0 else ["--map-root-user"]), *options]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("namespaces are not permitted here")
    return unshare


def tell(child, line=""):
    """Sends a line to a started program, and returns its answer."""
    print(line, file=child.stdin, flush=True)
    return child.stdout.readline().strip()


def notes(report):
    return "\n".join(note["text"] for note in report["notes"])


def findings(report, *kinds):
    return [finding["text"] for finding in report["findings"] if finding["kind"] in kinds]


def functions(report):
    return {function["name"]: function for function in report["functions"]}


class Builder:
    def __init__(self, folder):
        self.folder = folder
        self.built = {}

    def __call__(self, source, *flags, compiler=None, name=None):
        key = (source, flags, compiler, name)
        if key not in self.built:
            path = PROGRAMS / source
            output = self.folder / str(len(self.built)) / (name or path.stem)
            output.parent.mkdir(exist_ok=True)
            compiler = compiler or ("c++" if path.suffix == ".cpp" else "cc")
            subprocess.run([compiler, "-D_GNU_SOURCE", "-O2", "-g", "-fno-builtin", "-pthread",
                            path, "-o", output, *flags], check=True)
            self.built[key] = output
        return self.built[key]


class Workspace:
    def __init__(self, path):
        self.path = path
        self.state_dir = Path(tempfile.mkdtemp(prefix="monitorprof-test-", dir="/dev/shm"))
        self.cache_dir = Path(tempfile.mkdtemp(prefix="monitorprof-test-"))
        self.cache_dir.chmod(0o1777)
        self.started = []

    def close(self):
        for child in self.started:
            child.kill()
            child.communicate()
        shutil.rmtree(self.state_dir)
        shutil.rmtree(self.cache_dir)

    def environment(self, extra=None):
        inherited = {name: value for name, value in os.environ.items()
                     if not name.startswith(("MONITORPROF_", "DEBUGINFOD_", "NO_COLOR"))}
        return {**inherited, "MONITORPROF_STATE_DIR": str(self.state_dir),
                "MONITORPROF_CACHE_DIR": str(self.cache_dir),
                **{name: str(value) for name, value in (extra or {}).items()}}

    @staticmethod
    def preloaded(output="out.txt", **settings):
        """The variables for a measured run: sample=100 gives MONITORPROF_SAMPLE=100."""
        return {"LD_PRELOAD": MEASURE, "MONITORPROF_OUTPUT": output,
                **{f"MONITORPROF_{name.upper()}": value for name, value in settings.items()}}

    def run(self, *command, env=None, status=0, input="", timeout=TIME_LIMIT_S, **options):
        """Runs a command to its end and checks its exit status, unless that is None."""
        result = subprocess.run([str(word) for word in command], cwd=self.path, input=input,
                                env=self.environment(env), capture_output=True, text=True,
                                errors="replace", timeout=timeout, **options)
        assert status in (None, result.returncode), (result.returncode, result.stderr[-2000:])
        return result

    def measure(self, *command, env=None, status=0, input="", **settings):
        return self.run(*command, env={**self.preloaded(**settings), **(env or {})},
                        status=status, input=input)

    def start(self, *command, env=None, **settings):
        """Starts a measured command with pipes for stdin and stdout; it ends with the test."""
        child = subprocess.Popen(
            [str(word) for word in command], cwd=self.path, text=True, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, env=self.environment({**self.preloaded(**settings),
                                                          **(env or {})}))
        self.started.append(child)
        return child

    def monitorprof(self, *arguments, **options):
        return self.run(MONITORPROF, *arguments, **options)

    def text(self, *arguments, **options):
        """What a command prints, on one line and with single spaces."""
        return " ".join(self.monitorprof(*arguments, **options).stdout.split())

    def json(self, *arguments):
        return json.loads(self.monitorprof(*arguments, "--format", "json").stdout)

    def report(self, *options, dump="out.txt"):
        return self.json("report", dump, *options)

    def calls(self, dump="out.txt"):
        """Calls by function name, over all processes and objects."""
        counts = {}
        for function in self.report(dump=dump)["functions"]:
            counts[function["name"]] = counts.get(function["name"], 0) + function["calls"]
        return counts
