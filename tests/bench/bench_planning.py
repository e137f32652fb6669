#!/usr/bin/env python3
"""How the time to plan grows with the program, and what it comes to for a large one."""
import resource
import shutil
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from common import SCRATCH, Word, best_of, compile_program, preloaded, print_table, run, verdict

ROUNDS = 3
SIZES = (2000, 20000)


def callees(count: int, parameters: str = "void") -> str:
    return "volatile int v;\n" + "".join(
        f"__attribute__((noipa)) void f{i}({parameters}) {{ v = {i}; }}\n" for i in range(count))


def one_caller(count: int) -> str:
    return callees(count) + "int main(void) {" + "".join(f"f{i}();" for i in range(count)) + "}"


def stack_arguments(count: int) -> str:
    """Each push is a row of the caller's unwind tables."""
    return (callees(count, "int a, int b, int c, int d, int e, int f, long g")
            + "int main(void) { volatile long g = 0;"
            + "".join(f"f{i}(0, 0, 0, 0, 0, 0, g);" for i in range(count)) + "}")


def one_tail_callee(count: int) -> str:
    return ("volatile int v; __attribute__((noipa)) void large(void) {" + "v++;" * count + "}\n"
            + "".join(f"void f{i}(void) {{ v = {i}; large(); }}\n" for i in range(count))
            + "int main(void) {}")


SHAPES: dict[str, Callable[[int], str]] = {
    "one function calls them all": one_caller,
    "the same, with arguments on the stack": stack_arguments,
    "all end by jumping to a large one": one_tail_callee}


def cpu_ms(command: Sequence[Word], env: Mapping[str, str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(command, env)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1e3


def program_of(text: str, name: str) -> Path:
    source = SCRATCH / f"{name}.c"
    source.write_text(text)
    return compile_program(str(source), "-O1", "-foptimize-sibling-calls")


def growth() -> None:
    rows = []
    for shape, write in SHAPES.items():
        programs = [program_of(write(size), f"program{size}") for size in SIZES]
        few, many = best_of(ROUNDS, {
            path: partial(cpu_ms, [path],
                          preloaded(functions=f"{path.name}:*", cache_dir="off"))
            for path in programs}).values()
        rows.append([shape, f"{few:.0f}", f"{many:.0f}", f"{many / few:.1f}",
                     verdict(many / few, 12)])
    print_table("CPU time of a run with every function of the program selected",
                ["functions", *(f"{size:,}, ms" for size in SIZES), "ratio", "target"], rows)


def rustc() -> None:
    if not shutil.which("rustc"):
        print("\nrustc is not installed")
        return
    command = [run(["rustc", "--print", "sysroot"]).strip() + "/bin/rustc", "-V"]
    settings = ["@lock", "@alloc,@lock", "rustc_driver_impl::main", "*"]
    times = best_of(ROUNDS, {"none": partial(cpu_ms, command, {}),
                             **{f"`{setting}`": partial(cpu_ms, command,
                                                        preloaded(functions=setting,
                                                                  cache_dir="off"))
                                for setting in settings}})
    print_table(f"CPU time of `rustc -V` ({run(command).split()[1]})", ["functions", "ms"],
                [[setting, f"{time:.0f}"] for setting, time in times.items()])


if __name__ == "__main__":
    growth()
    rustc()
