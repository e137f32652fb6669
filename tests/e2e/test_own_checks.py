"""Real programs' own checks come out the same with measure.so as without it."""
import re
import shutil
import socket
from xml.etree import ElementTree

import pytest
from harness import ROOT, long, need, wait_until

PYTHON = "/usr/bin/python3"
SUITE_LIMIT_S = 1800
IN_LIBC = ",".join(f"libc:{pattern}" for pattern in [
    "pthread_*", "sig*", "*fork", "wait*", "str*", "mem*", "f*", "*open*", "read*", "write*",
    "get*"])


def same_three_ways(work, outcome, selection):
    """outcome(env) without measure.so, with its defaults, and with hundreds of functions more."""
    expected = outcome({})
    for name, functions in [("default", ""), ("named", f"@alloc,@lock,{selection}")]:
        assert outcome(work.preloaded(work.path / name, functions=functions)) == expected, name
        found = work.report(dump=name)["functions"]
        assert sum(function["calls"] for function in found) > 100
        (work.path / name).unlink()
    named = [function for function in found if function["binding"] != "preload"]
    assert len(named) >= 200 and sum(function["calls"] for function in named) > 100
    return expected


# None of these reaches beyond this machine.
@pytest.mark.parametrize("modules", [
    "thread threading_local fcntl",
    long("threading threadsignals queue threadedtempfile"),
    long("subprocess popen"),
    long("signal faulthandler"),
    long("fork1 wait3 wait4 pty ioctl resource"),
    long("os posix mmap select poll epoll selectors tempfile"),
    long("ctypes gc weakref exceptions generators sqlite3 zlib json re struct"),
])
def test_cpythons_suite(work, modules):
    if work.run(PYTHON, "-c", "import test.test_thread", status=None).returncode:
        pytest.skip("CPython's test suite is not installed")

    def outcome(env):
        results = work.path / "results.xml"
        work.run(PYTHON, "-m", "test", "--junit-xml", results, "--tempdir", work.path / "scratch",
                 *(f"test_{module}" for module in modules.split()),
                 env=env, status=None, timeout=SUITE_LIMIT_S)
        cases = {(case.get("name"), *(part.tag for part in case if "system" not in part.tag))
                 for case in ElementTree.parse(results).iter("testcase")}
        results.unlink()
        return cases

    cases = same_three_ways(work, outcome, "python3*:Py*,libc:pthread_*,libc:sig*,libc:*fork")
    assert sum(len(case) == 1 for case in cases) > 20


STRESSORS = {"malloc": 20000, "pthread": 200, "mutex": 200, "fork": 40, "signal": 2000}
MORE_STRESSORS = {"vfork": 200, "sigsegv": 5000, "signest": 500, "sigpipe": 5000, "sigq": 5000,
                  "sigsuspend": 500, "sigpending": 5000, "longjmp": 20, "context": 50, "sem": 2000}


@pytest.mark.parametrize("stressor, operations", [
    *STRESSORS.items(), *(long(name, 20 * count) for name, count in STRESSORS.items()),
    *(long(*item) for item in MORE_STRESSORS.items())])
def test_stress_ng(work, stressor, operations):
    def outcome(env):
        # Without these rights, the mutex stressor's real-time threads cannot starve the machine.
        result = work.run(need("prlimit"), "--rtprio=0", "--core=0", need("setpriv"),
                          "--inh-caps=-sys_nice", "--bounding-set=-sys_nice", need("stress-ng"),
                          f"--{stressor}", 2, f"--{stressor}-ops", operations, "--verify",
                          "--malloc-max", 1024, "--pthread-max", 32, "--timeout", 10, "--verbose",
                          env=env, status=None)
        said = result.stdout + result.stderr
        # The pthread stressor can crash by a race of its own, which a delay of 1 ms in `_exit`
        # brings out with no profiler. Only that one is not judged by its status.
        assert result.returncode == 0 or stressor == "pthread", said
        return re.findall(rf"{stressor}: exited(?= \[)|fail:.*|error:.*", said)

    assert same_three_ways(work, outcome, IN_LIBC) == [f"{stressor}: exited"] * 2


@pytest.mark.parametrize("requests", [1000, long(50000)])
def test_redis_holds_the_same_data_after_its_benchmark(work, requests):
    def outcome(env):
        with socket.create_server(("127.0.0.1", 0)) as reserved:
            port = reserved.getsockname()[1]
        server = work.start(need("redis-server"), "--bind", "127.0.0.1", "--port", port,
                            "--save", "", "--logfile", "log", "--enable-debug-command", "local",
                            env={"LD_PRELOAD": "", **env})
        address = ["-h", "127.0.0.1", "-p", port]

        def ask(*words):
            return work.run(need("redis-cli"), *address, *words, status=None).stdout.strip()

        wait_until(lambda: ask("ping") == "PONG", "redis answers")
        work.run(need("redis-benchmark"), *address, "-q", "-n", requests, "-P", 10, "-c", 10,
                 "-t", "set,get,incr,lpush,rpop,sadd,hset,zadd,mset")
        ask("bgsave")
        wait_until(lambda: "rdb_bgsave_in_progress:0" in ask("info", "persistence"), "it has saved")
        answers = [ask("eval", "return redis.call('get', 'counter:__rand_int__')", 0),
                   ask("debug", "reload", "nosave"), ask("debug", "digest")]
        ask("shutdown", "nosave")
        (work.path / "dump.rdb").unlink()
        return [server.wait(), *answers]

    assert same_three_ways(work, outcome, "redis*:*")[:3] == [0, str(requests), "OK"]


def test_git_makes_the_same_history(work):
    script = """git init -q -b main . && git add . && git commit -qm one
        git checkout -qb side && git mv profile moved && git commit -qam two
        git checkout -q main && echo more >>profile/state.h && git commit -qam three
        git merge -q side -m four && git -c pack.threads=2 gc -q && git fsck --strict
        git grep --threads=2 -c include && git log --stat --format=%H"""
    identity = {f"GIT_{who}_{what}": value for who in ("AUTHOR", "COMMITTER") for what, value in
                [("NAME", "test"), ("EMAIL", "test@example.invalid"), ("DATE", "1700000000 +0000")]}

    def outcome(env):
        shutil.rmtree(work.path / "tree", ignore_errors=True)
        shutil.copytree(ROOT / "lib/profile", work.path / "tree/profile")
        result = work.run("sh", "-ec", f"cd tree\n{script}", env={
            **identity, "GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": 1, **env})
        return result.stdout, result.stderr

    need("git")
    assert "moved/state.h" in same_three_ways(work, outcome, f"libz:*,libpcre*:*,{IN_LIBC}")[0]


@pytest.mark.parametrize("source, selection", [
    ("recorder/workloads.c", "cc1:gimple_*,cc1:tree_*,libgmp:*"),
    long("recorder/catalog.cpp", f"cc1plus:*fold*,cc1plus:*tree*,cc1plus:*gimple*,{IN_LIBC}")])
def test_gcc_writes_the_same_code(work, source, selection):
    def outcome(env):
        work.run(need("gcc"), "-D_GNU_SOURCE", "-O2", "-c", ROOT / "tests/programs" / source,
                 "-o", "object.o", env=env)
        return (work.path / "object.o").read_bytes()

    assert same_three_ways(work, outcome, selection).startswith(b"\x7fELF")


@pytest.mark.parametrize("rounds", [1, long(30)])
@pytest.mark.parametrize("runtime, script, selection", [
    ("node", "exercise.js", "uv_*,EVP_*,*flate*"),
    ("java", "Exercise.java", "libjvm:JVM_*,libjava:*,libzip:*,libc:pthread_*,libc:sig*")])
def test_a_managed_runtime_gives_the_same_answers(work, runtime, script, selection, rounds):
    def outcome(env):
        result = work.run(need(runtime), ROOT / "tests/programs/trust" / script, rounds, env=env)
        return result.stdout, result.stderr

    assert same_three_ways(work, outcome, selection)[0].count("child") == rounds
