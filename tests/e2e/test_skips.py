"""Each runner's skip, passed on as CI passes it on, fails CI unless it is on the list."""
import shutil
import sys

import pytest
from harness import ROOT, need
from runners import JUNIT_OPTIONS, NODE_TEST, junit_classpath, need_julia


def in_pytest(work):
    (work.path / "test_it.py").write_text(
        "import pytest\ndef test_planted():\n    pytest.skip('no moon')\n")
    return work.run(sys.executable, "-m", "pytest", "test_it.py").stdout


def in_a_module(work):
    (work.path / "test_planted.py").write_text(
        "import pytest\npytest.skip('no moon', allow_module_level=True)\n")
    return work.run(sys.executable, "-m", "pytest", "test_planted.py", status=5).stdout


def in_criterion(work):
    (work.path / "meson.build").write_text(
        "project('p', 'c')\n"
        "test('t', executable('t', 't.c', dependencies: dependency('criterion')))\n")
    (work.path / "t.c").write_text("""#include <criterion/criterion.h>
        static void start(void) { cr_skip_test("no moon"); }
        Test(suite, planted, .init = start) {}""")
    work.run(need("meson"), "setup", "build")
    return work.run(ROOT / "scripts/test-units", "build").stdout


def inside_pytest(work, *command):
    (work.path / "test_it.py").write_text(
        f"import subprocess\ndef test_it(): subprocess.check_call({list(map(str, command))})\n")
    return work.run(sys.executable, "-m", "pytest", "test_it.py").stdout


def in_node(work):
    (work.path / "t.cjs").write_text(
        "require('node:test')('planted', { skip: 'no moon' }, () => {});")
    need("node")
    return inside_pytest(work, *NODE_TEST, "t.cjs")


def in_junit(work):
    (work.path / "ItTest.java").write_text("""class ItTest {
        @org.junit.jupiter.api.Test
        void planted() { org.junit.jupiter.api.Assumptions.assumeTrue(false, "no moon"); } }""")
    classpath = junit_classpath(work.path)
    work.run(need("javac"), "-cp", classpath, "ItTest.java")
    return inside_pytest(work, "java", "-cp", classpath, *JUNIT_OPTIONS, "--select-class=ItTest")


def in_julia(work):
    return inside_pytest(work, need_julia(), "--startup-file=no", "-e",
                         'using Test; @testset "planted" begin @test_skip false end')


@pytest.mark.parametrize("runner, pattern", [
    *((runner, "*planted*: no moon")
      for runner in (in_pytest, in_a_module, in_criterion, in_node, in_junit)),
    (in_julia, "*: Test Summary: Broken")])
def test_a_skip_fails_unless_it_is_listed(work, runner, pattern):
    for name in "skips.py", "conftest.py", "expected-skips.txt":
        shutil.copy(ROOT / "tests" / name, work.path)
    # As on the console of an emulated machine.
    (work.path / "log").write_text(runner(work), newline="\r\n")
    check = [sys.executable, "skips.py", "log"]
    assert "1 skipped, 1 of them unexpectedly" in work.run(*check, status=1).stdout
    with open(work.path / "expected-skips.txt", "a") as listed:
        print(pattern, file=listed)
    assert work.run(*check).stdout == "1 skipped, 0 of them unexpectedly\n"
