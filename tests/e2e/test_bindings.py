"""Installs each binding outside the checkout, and runs its own tests and its manual's example."""
import ctypes
import os
import re
import shutil
from pathlib import Path

import pytest
from harness import MEASURE, PREFIX, ROOT, Workspace, functions, need
from runners import JUNIT_OPTIONS, NODE_TEST, TOOLS, junit_classpath, need_julia

BINDINGS = ROOT / "bindings"
JAR = PREFIX / "share/java/monitorprof.jar"
BY_PKG_CONFIG = {"PKG_CONFIG_PATH": PREFIX / "lib/pkgconfig", "LD_LIBRARY_PATH": ""}
RECORDING = {"MONITORPROF_OUTPUT": "out.txt"}
# What each binding's own tests of regions do.
REGIONS = {"outer": 2, "inner <é😀>": 1, "step": 100}
ON_THIS_MACHINE = ["--scan-classpath", "--exclude-tag=simulated"]
PR_SET_THP_DISABLE = 41


def without_huge_pages():
    ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def run(work, *command, env=None, **options):
    """Runs where one fresh page is one fault, and prints the output, for the sake of its skips."""
    env = {"MONITORPROF_LOCK_FILE": work.path / "facility.lock", **(env or {})}
    result = work.run(*command, env=env, status=None, preexec_fn=without_huge_pages, **options)
    print(result.stdout)
    assert result.returncode == 0, result.stderr[-4000:]
    return result.stdout


def unprivileged():
    """A prefix for a command that is not to count whole CPUs or the kernel."""
    if os.geteuid():
        pytest.skip("only root can compare counting with and without privileges")
    return [need("setpriv"), "--bounding-set=-perfmon,-sys_admin"]


def write_example(work, page, name):
    manual = (ROOT / "docs" / page).read_text()
    (work.path / name).write_text(re.search(r"```\w+\n(.*?)```", manual, re.DOTALL)[1])
    return name


def faults_in(output):
    return int(re.search(r"^(\d+) page faults", output, re.MULTILINE)[1])


def recorded_regions(work):
    regions = [row for row in work.report()["functions"] if row["binding"] == "region"]
    assert all(row["timed"] == row["calls"] for row in regions), regions
    return {row["name"]: row["calls"] for row in regions}


@pytest.fixture
def assert_agrees_with_c(build, work):
    program = build("bindings/fill.c", f"-I{PREFIX}/include", f"-L{PREFIX}/lib",
                    f"-Wl,-rpath,{PREFIX}/lib", "-lmonitorprof")
    expected = faults_in(run(work, program))
    assert expected == pytest.approx(10000 * 4096 / os.sysconf("SC_PAGESIZE"), abs=10)

    def check(output):
        # A runtime adds some faults of its own.
        assert expected - 10 <= faults_in(output) <= expected + 200
    return check


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Where the packages are installed."""
    workspace = Workspace(tmp_path_factory.mktemp("bindings"))
    yield workspace
    workspace.close()


class TestNode:
    @pytest.fixture(scope="class")
    def tarball(self, home):
        need("node")
        run(home, need("npm"), "pack", "--offline", BINDINGS / "node")
        return next(home.path.glob("monitorprof-*.tgz"))

    @staticmethod
    def installation(work, tarball):
        (work.path / "package.json").write_text("{}")
        return ["npm", "install", "--offline", f"--cache={work.path}/empty-cache", tarball]

    @pytest.fixture(scope="class")
    def modules(self, home, tarball):
        run(home, *self.installation(home, tarball), env=BY_PKG_CONFIG)
        return home.path / "node_modules"

    @pytest.fixture
    def app(self, work, modules):
        (work.path / "node_modules").symlink_to(modules)
        shutil.copytree(BINDINGS / "node/test", work.path / "test")
        return work

    def test_counters(self, app):
        run(app, *NODE_TEST, "test/counters.test.mjs")

    def test_counters_without_privileges(self, app):
        run(app, *unprivileged(), *NODE_TEST, "test/counters.test.mjs")

    def test_regions_reach_the_report(self, app):
        run(app, *NODE_TEST, "test/regions.test.cjs")
        run(app, "node", "test/regions.test.cjs", env=RECORDING)
        assert recorded_regions(app) == REGIONS

    def test_the_example_agrees_with_c(self, app, assert_agrees_with_c):
        example = write_example(app, "node.md", "example.mjs")
        assert_agrees_with_c(run(app, "node", example))
        app.measure("node", example, functions="calloc", events="page-faults")
        report = functions(app.report())
        assert report["fill"]["calls"] == 1 and report["calloc"]["calls"] > 0
        assert_agrees_with_c(f"{report['fill']['events']['page-faults']['total']} page faults")

    def test_installing_without_the_library_says_what_to_do(self, work, tarball):
        nowhere = {"PKG_CONFIG_PATH": "", "PKG_CONFIG_LIBDIR": work.path}
        result = work.run(*self.installation(work, tarball), env=nowhere, status=1)
        assert "monitorprof.pc to PKG_CONFIG_PATH" in result.stderr


class TestJava:
    @pytest.fixture(scope="class")
    def jar(self):
        need("javac")
        assert JAR.exists(), "build with -Djava=enabled"
        return JAR

    @pytest.fixture(scope="class")
    def junit(self, home, jar):
        classpath = junit_classpath(home.path / "classes", jar)
        run(home, need("javac"), "-Xlint:all,-path", "-Werror", "-encoding", "UTF-8", "--release",
            "17", "-cp", classpath, "-d", "classes", *(BINDINGS / "java/test").glob("*.java"))
        return ["-Xcheck:jni", "-cp", classpath, *JUNIT_OPTIONS]

    def test_everything_and_regions_reach_the_report(self, work, junit):
        output = run(work, "java", *junit, *ON_THIS_MACHINE, env=RECORDING)
        assert "WARNING" not in output, "-Xcheck:jni objects"
        assert recorded_regions(work).items() >= REGIONS.items()

    def test_everything_without_privileges(self, work, junit):
        run(work, *unprivileged(), "java", *junit, *ON_THIS_MACHINE)

    @pytest.fixture(scope="class")
    def simulated_library(self, build):
        library = ROOT / "lib/counters"
        sources = [source for source in library.glob("*.c") if source.name != "host.c"]
        return build("bindings/telling_pmu.c", "-O0", "-shared", "-fPIC", *sources,
                     ROOT / "tests/unit/counters/simulated_host.c", f"-I{ROOT}/lib",
                     f"-I{library}/include", f"-I{ROOT}/lib/arch/{os.uname().machine}",
                     '-DMP_VERSION=""', f'-DGROUPS_FOLDER="{library}/groups"',
                     f"-Wl,--wrap=mp_perf_enable,--version-script={library}/libmonitorprof.map",
                     name="libmonitorprof.so.0")

    @pytest.mark.parametrize("vendor, family",
                             [("GenuineIntel", 6), ("GenuineIntel", 15), ("AuthenticAMD", 25)])
    @pytest.mark.parametrize("tests, count",
                             [("SimulatedPmuTest", 4), ("SimulatedPerfUtilTest", 2)])
    def test_raw_counters_on_a_simulated_pmu(self, work, junit, simulated_library, vendor, family,
                                             tests, count):
        output = run(work, "java", *junit, f"--select-class={tests}",
                     env={"LD_LIBRARY_PATH": simulated_library.parent,
                          "SIMULATED_VENDOR": vendor, "SIMULATED_FAMILY": family})
        assert f" {count} tests successful" in output

    def test_virtual_threads(self, work, junit):
        java = need(TOOLS / "jdk/bin/java")
        run(work, java, *junit, "--select-class=RegionTest", env=RECORDING)
        assert recorded_regions(work) == {**REGIONS, "nap": 20}
        assert functions(work.report())["nap"]["min_ns"] > 1_900_000

    def test_the_example_agrees_with_c_however_the_library_is_found(self, work, jar,
                                                                    assert_agrees_with_c):
        run(work, need("javac"), "-cp", jar, write_example(work, "java.md", "Example.java"))
        assert_agrees_with_c(run(work, "java", "-cp", f"{jar}:.", "Example"))
        work.measure("java", "-cp", f"{jar}:.", "Example")
        assert work.calls()["fill"] == 1 and work.calls()["malloc"] > 0

        moved = ["java", "-cp", f"{shutil.copy(jar, work.path)}:.", "Example"]
        assert_agrees_with_c(run(work, *moved, env=BY_PKG_CONFIG))
        no_pkg_config = {"PKG_CONFIG_PATH": "", "PKG_CONFIG_LIBDIR": work.path}
        assert_agrees_with_c(
            run(work, *moved, env={**no_pkg_config, "LD_LIBRARY_PATH": MEASURE.parent}))


class TestJulia:
    @pytest.fixture(scope="class")
    def julia(self, home):
        """The command and variables for a project that has the package."""
        program = need_julia()
        # With no registry at all, Pkg would download the general one.
        registry = home.path / "depot/registries/Empty"
        registry.mkdir(parents=True)
        (registry / "Registry.toml").write_text(
            'name = "Empty"\nuuid = "00000000-0000-4000-8000-000000000000"\n[packages]\n')
        shutil.copytree(BINDINGS / "julia", home.path / "MonitorProf")
        command = [program, "--startup-file=no", f"--project={home.path}/app"]
        env = {"JULIA_DEPOT_PATH": f"{home.path}/depot:", "JULIA_PKG_OFFLINE": "true",
               **BY_PKG_CONFIG}
        run(home, *command, "-e", 'using Pkg; Pkg.develop(path = "MonitorProf"); using MonitorProf',
            env=env)
        return command, env

    def test_everything_and_regions_reach_the_report(self, work, home, julia):
        command, env = julia
        run(work, *command, "--threads=2", "--depwarn=error", "-O0",
            home.path / "MonitorProf/test/runtests.jl", env={**env, **RECORDING})
        assert recorded_regions(work) == {**REGIONS, "nap": 20, "overlap": 2}

    def test_the_example_agrees_with_c(self, work, julia, assert_agrees_with_c):
        command, env = julia
        by_loader = {"PKG_CONFIG_PATH": "", "LD_LIBRARY_PATH": MEASURE.parent}
        example = write_example(work, "julia.md", "example.jl")
        assert_agrees_with_c(run(work, *command, example, env={**env, **by_loader}))
        work.measure(*command, example, env=env)
        assert work.calls()["fill"] == 2 and work.calls()["malloc"] > 0

    def test_without_privileges_the_tables_say_what_is_missing(self, work, julia):
        command, env = julia
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) < 2:
            pytest.skip("this kernel lets everyone count in the kernel")
        output = run(work, *unprivileged(), *command, "-e", 'using MonitorProf; @perfmon "OS" 0',
                     env=env)
        assert "Group: OS (this process on CPU" in output
        assert re.search(r"context-switches +│ +not counted │", output)
        assert re.search(r"^cannot count 'context-switches", output, re.MULTILINE)
        assert "page-faults leaves out the kernel's share" in output
