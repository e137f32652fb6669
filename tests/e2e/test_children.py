"""Every way of starting a program stays in the run, and leaves the starter as it was."""
import ctypes

import pytest
from harness import MEASURE, need

VARIABLES = {"TEST_A": "1", "TEST_B": "2"}


@pytest.fixture
def program(build):
    return build("neighbours/children.c", "-ldl")


@pytest.mark.parametrize("how", ["wordexp", "SYS_execve", "SYS_execveat", "pidfd_spawn",
                                 "pidfd_spawnp"])
def test_the_child_joins_the_run(work, build, program, how):
    if how.startswith("pidfd") and not hasattr(ctypes.CDLL("libc.so.6"), how):
        pytest.skip("this takes glibc 2.39")
    work.measure(program, "starts", how, build("recorder/processes.c"), "ends", "return")
    assert work.calls()["valloc"] == 110
    assert all(process["complete"] for process in work.report()["processes"])


@pytest.mark.parametrize("flags", [(), ("-Wl,-z,now",), ("-fPIC", "-no-pie")])
def test_a_function_that_glibc_lacks_is_not_found(work, build, flags):
    exports = work.run(need("nm"), "-D", "--defined-only", "-j", MEASURE).stdout.split()
    names = [name for name in exports if not name.startswith(("_Z", "__gmon", "monitorprof_"))]
    assert "pidfd_spawn" in names
    command = [build("neighbours/children.c", "-ldl", *flags), "looks_for", *names]
    assert work.measure(*command).stdout == work.run(*command).stdout


@pytest.mark.parametrize("call", ["system", "wordexp"])
@pytest.mark.parametrize("meanwhile", [
    "cancel", "longjmp", "pthread_exit", "fork", "popen", "add", "change", "remove", "clear",
    "replace", "swap", "change popen remove", "add popen fork", "change fork cancel",
    "add longjmp"])
def test_whatever_happens_while_a_shell_runs_the_environment_is_the_programs_own(work, program,
                                                                                 call, meanwhile):
    command = [program, "disturbs", call, *meanwhile.split()]
    alone = work.run(*command, env=VARIABLES).stdout
    assert work.measure(*command, env=VARIABLES).stdout == alone


def test_the_variable_of_another_run_is_put_back(work, program):
    command, env = [program, "disturbs", "system", "add"], {"MONITORPROF_RUN": "other", **VARIABLES}
    assert work.measure(*command, env=env).stdout == work.run(*command, env=env).stdout
