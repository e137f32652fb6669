"""Functions answer to the names in their source, however those are mangled."""
import os
import subprocess

import pytest
from harness import PROGRAMS, need
from named import counts, measure_unchanged, unresolved


@pytest.fixture(scope="module", params=["legacy", "v0"])
def methods(request, tmp_path_factory):
    program = tmp_path_factory.mktemp("rust") / "shop"
    subprocess.run([need("rustc"), "--crate-name=shop", "-Zunstable-options",
                    f"-Csymbol-mangling-version={request.param}", PROGRAMS / "named/methods.rs",
                    "-o", program], check=True, env={**os.environ, "RUSTC_BOOTSTRAP": "1"})
    return program


@pytest.mark.parametrize("pattern, calls", [
    ("shop::Cart::add", 3), ("shop::Cart::weigh", 8), ("shop::Cart::price", 5),
    ("<shop::Cart as shop::Priced>::price", 5), ("shop::Priced::with_tax", 6),
    ("shop::Priced::*", 11), ("shop::Stack::push", 14), ("shop::Stack<T>::push", 14),
    ("shop::Stack::drop", 2), ("<shop::Stack<T> as core::ops::drop::Drop>::drop", 2),
    ("shop::Cart::halve", 9), ("shop::main::{{closure}}", 10),
    ("shop::Stack::*,-core::*", 16)])
def test_rust_functions_answer_to_the_same_names_in_both_manglings(work, methods, pattern, calls):
    assert sum(counts(measure_unchanged(work, methods, functions=pattern)).values()) == calls


def test_a_rust_method_without_its_crate_is_suggested(work, methods):
    report = measure_unchanged(work, methods, functions="Cart::add")
    assert "closest: shop::Cart::add" in unresolved(report)["Cart::add"]


def wide(count):
    names = [f"BoundaryConditionOption{i:04}" for i in range(count)]
    return "".join(f"struct {name};" for name in names), ",".join(names)


def deep(count):
    return ("template <class> struct In; using T0 = int;"
            + "".join(f"using T{i + 1} = In<T{i}>;" for i in range(count)), f"T{count}")


def doubling(count):
    declarations, tags = wide(45)
    return (declarations + "template <class...> struct Two; using T0 = int;"
            + "".join(f"using T{i + 1} = Two<T{i}, T{i}>;" for i in range(count)),
            f"{tags},T{count}")


@pytest.mark.parametrize("declarations, arguments", [wide(45), wide(3000), deep(600), doubling(18)],
                         ids=["long", "very long", "deep", "doubling"])
def test_no_instance_of_a_template_is_too_long_to_be_found(work, declarations, arguments):
    work.run(need("c++"), "-o", "program", "-xc++", "-", input=declarations + f"""
        namespace grid {{
        template <class...> void solve() {{}}
        template <class...> struct Mesh {{ int size() const {{ return 0; }} }};
        }}
        int main() {{
            for (int i = 0; i < 100; i++)
                grid::solve<{arguments}>(), grid::solve<int>(), grid::Mesh<{arguments}>().size();
        }}""")
    report = measure_unchanged(work, "./program", functions="grid::solve,grid::Mesh::size")
    assert list(counts(report).values()) == [100] * 3
    assert all("grid::" in function["readable"] for function in report["functions"])
