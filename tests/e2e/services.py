"""Real servers on a unix socket in the test's folder, and clients that check every reply."""
import contextlib
import gzip
import hashlib
import http.client
import itertools
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest
from harness import MEASURE, PROGRAMS, TIME_LIMIT_S, Workspace, need, wait_until

NOBODY = 65534
SCRIPTS = PROGRAMS / "services"


def as_user(user):
    """The start of a command that runs as `user`, or as ourselves for None."""
    return [] if user is None else [need("setpriv"), f"--reuid={user}", f"--regid={user}",
                                    "--clear-groups"]


def family_of(pid):
    """A process and its descendants."""
    family = [pid]
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for child in children.read_text().split():
                family += family_of(int(child))
    return family


def numbers(count):
    return ",".join(map(str, range(count))).encode()


class Service:
    """A subclass gives `command()`, and `request(connection, client, n)`, which makes a client's
    n-th request and checks the reply."""
    counted = None  # a function that each request calls once, and nothing else does
    others = None  # more functions to name: busy ones, and those in which threads wait
    has_workers = has_passing_children = False
    socket_name = "socket"
    stop_signal, stop_status = signal.SIGTERM, 0
    harmless = None  # matches what it logs under this load when left alone
    # Room for how far these wander under this load without any visit.
    spare_kib, spare_mappings = 1024, 4

    def __init__(self, work, user=None):
        self.work, self.user, self.log = work, user, work.path / "log"
        self.process = self.logged_at_start = None

    def __enter__(self):
        command = [str(word) for word in (*as_user(self.user), *self.command())]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(command, cwd=self.work.path, stdin=subprocess.DEVNULL,
                                            stdout=log, stderr=log, env=self.work.environment())
        try:
            wait_until(self.answers, "the service answers")
        except BaseException:
            self.__exit__()
            raise
        self.logged_at_start = len(self.log.read_text())
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            print(*self.complaints()[-30:], sep="\n")
            for pid in family_of(self.process.pid):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            self.process.wait()

    def answers(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            self.connect().close()
        except (FileNotFoundError, ConnectionError):
            return False
        return True

    def open_socket(self):
        with contextlib.ExitStack() as on_failure:
            connection = on_failure.enter_context(socket.socket(socket.AF_UNIX))
            connection.settimeout(TIME_LIMIT_S)
            connection.connect(str(self.work.path / self.socket_name))
            on_failure.pop_all()
        return connection

    def connect(self):
        with self.open_socket() as connection:
            return connection.makefile("rwb")

    def own_count(self):
        """How many requests it says it has served, if it keeps count."""
        return None

    def complaints(self):
        return [line for line in self.log.read_text()[self.logged_at_start:].splitlines()
                if not (self.harmless and re.search(self.harmless, line))]

    def stop(self):
        self.process.send_signal(self.stop_signal)
        assert self.process.wait(TIME_LIMIT_S) == self.stop_status, self.log.read_text()


def send(connection, data):
    connection.write(data)
    connection.flush()


class Redis(Service):
    counted, others = "incrCommand", "processCommand,dictFind,aeProcessEvents,epoll_wait,@alloc"
    harmless = "Memory overcommit|Transparent Huge Pages|TCP backlog|Server initialized"
    has_passing_children = True  # which save in the background
    spare_kib = 4096

    def command(self):
        return [need("redis-server"), "--port", 0, "--unixsocket", self.socket_name, "--save", "",
                "--loglevel", "warning"]

    @staticmethod
    def ask(connection, command):
        send(connection, f"{command}\r\n".encode())
        line = connection.readline().decode().strip()
        return connection.read(int(line[1:]) + 2)[:-2].decode() if line[:1] == "$" else line

    def request(self, connection, client, n):
        value = f"{n:x}." * (1 + n % 200)
        assert self.ask(connection, f"set text{client} {value}") == "+OK"
        assert self.ask(connection, f"incr count{client}") == f":{n + 1}"
        assert self.ask(connection, f"get text{client}") == value
        if n % 500 == 499:
            assert re.search("saving started|already in progress", self.ask(connection, "bgsave"))
            assert "rdb_last_bgsave_status:ok" in self.ask(connection, "info persistence")

    def own_count(self):
        with self.connect() as connection:
            statistics = self.ask(connection, "info commandstats")
        return int(re.search(r"cmdstat_incr:calls=(\d+)", statistics)[1])


class PostgreSQL(Service):
    counted, others = "nextval_oid", "PortalRun,palloc,LWLockAcquire,WaitEventSetWait,@io"
    has_workers = True
    socket_name = ".s.PGSQL.5432"
    stop_signal = signal.SIGINT

    @staticmethod
    def server():
        found = max(Path("/usr/lib/postgresql").glob("*/bin/postgres"), default=None)
        return Path(found or need("postgres")).resolve()

    def command(self):
        server = self.server()
        self.work.run(*as_user(self.user), server.with_name("initdb"), "--no-sync", "--no-locale",
                      "--auth=trust", "--username=test", "data")
        # Its shared memory is in files, which go with the folder even if it is killed.
        return [server, "-D", "data", "-k", self.work.path, "-p", 5432, "--listen_addresses=",
                "--fsync=off", "--log_checkpoints=off", "--shared_buffers=16MB", "--jit=off",
                "--dynamic_shared_memory_type=mmap"]

    @staticmethod
    def rows(connection):
        """The first column of each row, up to the message that asks for the next query."""
        rows = []
        while True:
            kind, size = struct.unpack("!cI", connection.read(5))
            body = connection.read(size - 4)
            if kind == b"E" and b"C57P03\0" in body:
                raise ConnectionRefusedError("it is still starting")
            assert kind not in b"EN", body
            if kind == b"D":
                rows.append(body[6:].decode())
            if kind == b"Z":
                return rows

    def ask(self, connection, query):
        send(connection, struct.pack("!cI", b"Q", len(query) + 5) + query.encode() + b"\0")
        return self.rows(connection)

    def connect(self):
        connection, words = super().connect(), b"user\0test\0database\0postgres\0\0"
        send(connection, struct.pack("!IHH", len(words) + 8, 3, 0) + words)
        self.rows(connection)
        return connection

    def request(self, connection, client, n):
        if n == 0:
            self.ask(connection, f"create sequence count{client}; "
                                 f"create table sum{client} as select 0::bigint as total")
        count = 1 + n % 300
        assert self.ask(connection, f"""
            select nextval('count{client}');
            update sum{client} set total = total + {n} returning total;
            select md5(string_agg(i::text, ',' order by i)) from generate_series(0, {count - 1}) i
            """) == [str(n + 1), str(n * (n + 1) // 2), hashlib.md5(numbers(count)).hexdigest()]

    def own_count(self):
        with self.connect() as connection:
            return int(self.ask(connection, "select sum(last_value) from pg_sequences")[0])


class MeasuredPostgreSQL(PostgreSQL):
    """Starts with measure.so preloaded."""

    def __init__(self, work, user, functions):
        super().__init__(work, user)
        self.functions = functions

    def command(self):
        # Its user may be unable to reach the build.
        library = shutil.copytree(MEASURE.parent, self.work.path / "lib", True) / MEASURE.name
        settings = {**self.work.preloaded(functions=self.functions), "LD_PRELOAD": library}
        return ["env", *(f"{name}={value}" for name, value in settings.items()),
                *super().command()]

    @classmethod
    @contextlib.contextmanager
    def running(cls, functions):
        """Gives a workspace and the server in it. PostgreSQL refuses to run as root."""
        with tempfile.TemporaryDirectory() as folder, contextlib.closing(
                Workspace(Path(folder))) as work:
            for public in work.path, work.state_dir:
                public.chmod(0o1777)
            with cls(work, None if os.geteuid() else NOBODY, functions) as service:
                yield work, service


class Nginx(Service):
    counted = "ngx_http_process_request"
    others = "ngx_palloc,ngx_http_output_filter,ngx_process_events_and_timers,deflate,@io"
    has_workers = True
    stop_signal = signal.SIGQUIT
    harmless = r"closed keepalive connection|closed connection while waiting|start worker process"
    PAGES = [numbers(count) for count in (20, 300, 5000)]
    looks = 0

    def command(self):
        (self.work.path / "pages").mkdir()
        for number, page in enumerate(self.PAGES):
            (self.work.path / f"pages/{number}").write_bytes(page)
        shutil.copy(SCRIPTS / "nginx.conf", self.work.path)
        server = shutil.which("nginx", path="/usr/sbin") or need("nginx")
        return [server, "-p", self.work.path, "-c", "nginx.conf", "-e", "stderr"]

    def answers(self):
        # The socket listens before there are workers.
        return super().answers() and len(family_of(self.process.pid)) == 3

    def connect(self):
        connection = http.client.HTTPConnection("localhost")
        connection.sock, connection.auto_open = self.open_socket(), False
        return connection

    def request(self, connection, client, n):
        page = n % len(self.PAGES)
        connection.request("GET", f"/{page}?echo={n}", headers={"Accept-Encoding": "gzip"})
        reply = connection.getresponse()
        assert (reply.status, reply.headers["X-Echo"]) == (200, str(n))
        assert gzip.decompress(reply.read()) == self.PAGES[page]

    def own_count(self):
        with contextlib.closing(self.connect()) as connection:
            connection.request("GET", "/status")
            _, _, requests = connection.getresponse().read().splitlines()[2].split()
        self.looks += 1
        return int(requests) - self.looks


class Digest(Service):
    """The programs of tests/programs/services, one for each runtime."""
    stop_status = -signal.SIGTERM

    def request(self, connection, client, n):
        count = 1 + n * 37 % 1000
        send(connection, f"{count}\n".encode())
        assert connection.readline().decode() == hashlib.sha256(numbers(count)).hexdigest() + "\n"


class Python(Digest):
    counted = "PyMarshal_WriteObjectToString"
    others = "_PyEval_EvalFrameDefault,PyEval_RestoreThread,deflate,@lock,@io"
    # Stacks and arenas of threads that overlap by chance.
    spare_kib, spare_mappings = 4096, 8

    def command(self):
        return ["/usr/bin/python3", SCRIPTS / "digest.py", self.socket_name]


class Node(Digest):
    counted, others = "uv_getrusage", "uv_run,uv_queue_work,uv_mutex_lock,deflate,@io"
    # V8 may fill its heap, with a mapping for each 256 KiB.
    spare_kib, spare_mappings = 32768, 128

    def command(self):
        return [need("node"), "--max-semi-space-size=1", "--max-old-space-size=24",
                SCRIPTS / "digest.cjs", self.socket_name]


class Java(Digest):
    counted = "Java_java_util_zip_Deflater_init"
    others = "JVM_StartThread,Java_java_util_zip_Inflater_*,deflate,@lock,@io"
    stop_status = 128 + signal.SIGTERM
    spare_kib, spare_mappings = 32768, 32

    def command(self):
        self.work.run(need("javac"), "-d", ".", SCRIPTS / "Digest.java")
        return [need("java"), "-Xms32m", "-Xmx32m", "-XX:+AlwaysPreTouch", "-XX:-UsePerfData",
                "-cp", ".", "Digest", self.socket_name]


class Load:
    """Two clients. One keeps its connection; the other keeps making new ones, so that the
    service's threads or processes come and go."""
    REQUESTS_PER_CONNECTION = (None, 25)

    def __init__(self, service):
        self.service, self.failures = service, []
        self.begun = self.served = 0
        self.is_resting = self.is_over = False
        self.change = threading.Condition()
        self.threads = [threading.Thread(target=self.run_client, args=each, daemon=True)
                        for each in enumerate(self.REQUESTS_PER_CONNECTION)]

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, kind, *_):
        with self.change:
            self.is_over = True
            self.change.notify_all()
        if kind is None:
            for thread in self.threads:
                thread.join()
            self.wait_for(lambda: True)

    def may_begin(self):
        with self.change:
            self.change.wait_for(lambda: self.is_over or not self.is_resting)
            self.begun += not self.is_over
            return not self.is_over

    def run_client(self, client, requests_per_connection):
        counter = itertools.count()
        try:
            while not self.is_over:
                with contextlib.closing(self.service.connect()) as connection:
                    for n in itertools.islice(counter, requests_per_connection):
                        if not self.may_begin():
                            return
                        self.service.request(connection, client, n)
                        with self.change:
                            self.served += 1
                            self.change.notify_all()
        except Exception as failure:
            with self.change:
                self.failures.append(failure)
                self.change.notify_all()

    def wait_for(self, condition):
        with self.change:
            if not self.change.wait_for(lambda: self.failures or condition(), TIME_LIMIT_S):
                pytest.fail("the service hangs")
        if self.failures:
            raise self.failures[0]

    def serve(self, count):
        """Waits until at least `count` requests that have not begun yet are answered."""
        goal = self.begun + count
        self.wait_for(lambda: self.served >= goal)

    def rest(self):
        with self.change:
            self.is_resting = True
        self.wait_for(lambda: self.served == self.begun)

    def resume(self):
        with self.change:
            self.is_resting = False
            self.change.notify_all()
