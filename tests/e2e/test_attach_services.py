"""Real services under load are visited again and again, and serve as they do without us."""
import contextlib
import re
import select
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import MONITORPROF, PREFIX, TIME_LIMIT_S, Workspace, long, need_root
from services import (NOBODY, Java, Load, Nginx, Node, PostgreSQL, Python, Redis, as_user,
                      family_of)
from visits import YAMA, need_tracing

REQUESTS_PER_VISIT = 60
# (the service, its user, the user who attaches); None is whoever runs the tests.
CASES = {"redis": (Redis, None, None),
         "postgresql": (PostgreSQL, NOBODY, None),
         "postgresql-as-its-user": (PostgreSQL, NOBODY, NOBODY),
         # Started by root, it gives its workers to another user.
         "nginx": (Nginx, None, None),
         "nginx-as-its-user": (Nginx, NOBODY, NOBODY),
         "python": (Python, None, None),
         "node": (Node, None, None),
         "java": (Java, None, None)}


@pytest.fixture
def shared():
    """A folder like /tmp, which every user can reach."""
    with tempfile.TemporaryDirectory() as folder:
        work = Workspace(Path(folder))
        for public in work.path, work.state_dir:
            public.chmod(0o1777)
        yield work
        work.close()


class Visitor:
    def __init__(self, work, service, user):
        self.work, self.service = work, service
        program = MONITORPROF
        if user is not None:
            program = shutil.copytree(PREFIX, work.path / "prefix", True) / "bin/monitorprof"
        self.command = [*as_user(user), program, "attach", service.process.pid, "-o", "out.txt",
                        *(["--descendants"] if service.has_workers else [])]

    @contextlib.contextmanager
    def recording(self, named):
        """Records for as long as the block takes, so that no count depends on the time."""
        patterns = ["-f", f"{self.service.counted},{self.service.others}"] if named else []
        attach = subprocess.Popen([str(word) for word in self.command + patterns], text=True,
                                  cwd=self.work.path, env=self.work.environment(),
                                  stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        self.work.started.append(attach)
        assert select.select([attach.stderr], [], [], TIME_LIMIT_S)[0], "attach hangs"
        said = attach.stderr.readline()
        assert "recording process" in said, said
        yield
        attach.send_signal(signal.SIGINT)
        _, errors = attach.communicate(timeout=TIME_LIMIT_S)
        if self.service.has_passing_children:
            errors = re.sub(".*1 of its descendants ran already.*\n", "", errors)
        assert attach.returncode == 0 and not errors, errors
        self.work.started.remove(attach)
        assert not list(self.work.state_dir.iterdir())

    def recorded_calls(self, named):
        """Those of the function that a visit of this kind must have seen."""
        report = self.work.report()
        assert report["unresolved"] == [] and not report["deadlocks"]
        called = [function for function in report["functions"] if function["calls"]]
        assert not named or any(function["binding"] == "patch" for function in called)
        name = self.service.counted if named else "malloc"
        return sum(function["calls"] for function in called if function["name"] == name)

    def visit_under(self, load, named):
        served_before = load.served
        with self.recording(named):
            begun_at_start = load.begun
            load.serve(REQUESTS_PER_VISIT)
            least = load.served - begun_at_start
        most, calls = load.begun - served_before, self.recorded_calls(named)
        assert self.service.complaints() == []
        assert least <= calls <= most if named else calls > 0

    def visit_between_rests(self, load):
        load.rest()
        served_before, own_before = load.served, self.service.own_count()
        with self.recording(named=True):
            load.resume()
            load.serve(5 * REQUESTS_PER_VISIT)
            load.rest()
        calls = self.recorded_calls(named=True)
        assert calls == load.served - served_before
        if own_before is not None:
            assert calls == self.service.own_count() - own_before
        load.resume()


def footprints(service):
    """KiB of private memory, and the number of mappings, of each of its processes."""
    found = {}
    for pid in family_of(service.process.pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            mappings = Path(f"/proc/{pid}/maps").read_text().splitlines()
            status = Path(f"/proc/{pid}/status").read_text()
            if memory := re.search(r"RssAnon:\s*(\d+)", status):
                found[pid] = int(memory[1]), len(mappings)
    return found


@pytest.mark.parametrize("visits", [4, long(1000)])
@pytest.mark.parametrize("case", CASES)
def test_visits_do_no_harm_and_count_right(shared, case, visits):
    kind, owner, user = CASES[case]
    if owner is not None:
        need_root()
    need_tracing()
    if user is not None and YAMA.exists() and int(YAMA.read_text()):
        pytest.skip("Yama lets only root trace here")
    with kind(shared, owner) as service:
        visitor = Visitor(shared, service, user)
        with Load(service) as load:
            load.serve(10 * REQUESTS_PER_VISIT)
            # The first visit of each kind leaves what the later ones use again.
            for named in False, True:
                visitor.visit_under(load, named)
            before = footprints(service)
            for visit in range(visits):
                visitor.visit_under(load, named=visit % 2 == 1)
            visitor.visit_between_rests(load)
            load.serve(REQUESTS_PER_VISIT)
            after = footprints(service)
        assert service.process.pid in before.keys() & after.keys()
        for pid in before.keys() & after.keys():
            kib, mappings = (new - old for old, new in zip(before[pid], after[pid]))
            assert kib <= service.spare_kib and mappings <= service.spare_mappings, (before, after)
        assert service.complaints() == []
        service.stop()
