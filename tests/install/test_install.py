"""The last commit, built and installed as users do it. Every build takes warnings for errors."""
import json
import os
import shutil

import pytest
from installing import HERE, ROOT, build, need, pass_the_cases, run, script

USE = """
    export MONITORPROF_FUNCTIONS=@alloc,take_stock
    LD_PRELOAD=measure.so MONITORPROF_OUTPUT=out.txt "$1" >&2
    monitorprof list groups OS >&2
    cc "$2" -o uses_library $(pkg-config --cflags --libs monitorprof) && ./uses_library >&2
    monitorprof report out.txt --format json
"""


@pytest.fixture(scope="session")
def tarball(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run("meson", "setup", folder, clone)
    run("meson", "dist", "-C", folder, "--no-tests")
    [path] = folder.glob("meson-dist/*.tar.xz")
    return path


@pytest.fixture
def unpacked(tarball, tmp_path):
    run("tar", "-xf", tarball, "-C", tmp_path)
    [folder] = tmp_path.glob("monitorprof-*")
    return folder


@pytest.fixture
def use(tmp_path):
    """use(SETUP, *shell) runs SETUP and then each part of the product, by name alone."""
    run("cc", "-O2", "-pthread", ROOT / "examples/shop.c", "-o", tmp_path / "shop")

    def check(setup, *shell):
        result = run(*shell, f"{{ {setup}\n}} >&2\n{USE}", *["sh"] * (shell[0] == "sh"),
                     tmp_path / "shop", ROOT / "tests/programs/counters/uses_library.c",
                     cwd=tmp_path)
        bound = {each["name"]: each["binding"] for each in json.loads(result.stdout)["functions"]}
        assert (bound["malloc"], bound["take_stock"]) == ("preload", "patch")
    return check


def overlay(tmp_path):
    """A shell that may install into the system's folders."""
    command = [HERE / "in-overlay", tmp_path / "overlay"]
    trial = run(*command, "true", status=None)
    if trial.returncode:
        pytest.skip(f"this needs root, and overlays in a mount namespace: {trial.stderr}")
    return command


def test_the_tarball_installs_anywhere_with_the_least_tools(unpacked, use, tmp_path):
    hider = script(tmp_path / "pkg-config", 'case "$*" in *criterion*) exit 1; esac\n'
                   f'exec {need("pkg-config")} "$@"')
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in "node", "npm", "java", "javac", "julia", "cmake", "git":
        script(tools / name, "exit 127")
    bare = {"PKG_CONFIG": hider, "PATH": f"{tools}:{os.environ['PATH']}", "CC": "gcc"}
    folder, prefix = tmp_path / "build", tmp_path / "any/prefix"
    build(unpacked, folder, "--buildtype=release", f"--prefix={prefix}", env=bare)
    assert "No tests defined" in run("meson", "test", "-C", folder, env=bare).stdout
    run("meson", "install", "-C", folder, env=bare)
    [libraries] = [path.parent for path in prefix.rglob("measure.so")]
    assert f"{libraries}; if not, add that" in (folder / "meson-logs/meson-log.txt").read_text()
    for path in ("man/man1/monitorprof-report.1", "man/man8/measure.so.8", "zsh/site-functions",
                 "bash-completion/completions/monitorprof", "doc/monitorprof/install.md"):
        assert (prefix / "share" / path).exists()

    away = unpacked.rename(tmp_path / "away"), folder.rename(tmp_path / "away-too")
    use(f"export PATH={prefix}/bin:$PATH LD_LIBRARY_PATH={libraries} "
        f"PKG_CONFIG_PATH={libraries}/pkgconfig", "sh", "-euc")
    away[0].rename(unpacked)
    away[1].rename(folder)

    shutil.rmtree(prefix)
    run("meson", "configure", folder, "--prefix=/usr/local", env=bare)
    run("ninja", "-C", folder, env=bare)
    use(f"meson install -C {folder} --no-rebuild; rm -r {folder} {unpacked}", *overlay(tmp_path))


def test_the_debian_package_is_hardened_and_works_once_installed(unpacked, use, tmp_path):
    need("dh")
    protection = "-fcf-protection" if os.uname().machine == "x86_64" else ""
    run(unpacked / "scripts/deb", tmp_path, env={"DEB_CFLAGS_APPEND": f"-Werror {protection}"})
    shutil.rmtree(unpacked)
    [package] = tmp_path.glob("monitorprof_*.deb")
    assert "libelf" in run("dpkg-deb", "--field", package, "Depends").stdout

    run("dpkg-deb", "--extract", package, tmp_path / "files")
    prefix = tmp_path / "files/usr"
    assert b"__stack_chk_fail" in (prefix / "bin/monitorprof").read_bytes()
    [libraries] = [path.parent for path in prefix.rglob("measure.so")]
    (tmp_path / "flat").mkdir()
    (tmp_path / "flat/bin").symlink_to(prefix / "bin")
    (tmp_path / "flat/lib").symlink_to(libraries)
    pass_the_cases(tmp_path / "flat")

    shell = overlay(tmp_path)
    use(f"dpkg --install {package}", *shell)
    left = run(*shell, 'dpkg --install "$1" >&2; dpkg --purge monitorprof >&2; ldconfig -p;'
               'find /usr/bin /usr/lib -maxdepth 2', package).stdout
    assert "/measure.so" not in left and "monitorprof" not in left


@pytest.mark.parametrize("compiler, kind", [
    ("gcc", "debug"), ("clang", "debug"), ("clang", "release")])
def test_the_other_builds_have_no_warnings(clone, tmp_path, compiler, kind):
    if not os.environ.get("ALL_BUILDS"):
        pytest.skip("set ALL_BUILDS=1 to run this")
    build(clone, tmp_path, f"--buildtype={kind}", env={"CC": need(compiler)})


def test_configuring_for_musl_says_that_it_does_not_work(clone, tmp_path):
    result = run("meson", "setup", tmp_path, clone, env={"CC": need("musl-gcc")}, status=1)
    assert "does not work on musl" in result.stdout
