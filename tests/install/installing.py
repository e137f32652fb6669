"""What the tests of installing share."""
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


def run(*command, cwd=None, env=None, status=0):
    result = subprocess.run([str(word) for word in command], cwd=cwd, text=True,
                            env={**os.environ, **{k: str(v) for k, v in (env or {}).items()}},
                            capture_output=True)
    assert status in (None, result.returncode), result.stdout[-6000:] + result.stderr[-3000:]
    return result


def need(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def build(source, folder, *options, env=None):
    run("meson", "setup", folder, source, "-Dwerror=true", *options, env=env)
    assert "warning:" not in run("ninja", "-C", folder).stdout


def pass_the_cases(prefix, *launcher, env=None):
    result = run(*launcher, sys.executable, "-m", "pytest", "-q", "tests/e2e/test_abi.py",
                 "tests/e2e/test_cases.py", cwd=ROOT,
                 env={"MONITORPROF_PREFIX": prefix, **(env or {})})
    print(result.stdout)  # for its skips
