"""The other languages' test runners, set to report in the forms that tests/skips.py reads."""
import os
import shutil
from pathlib import Path

import pytest
from harness import need

TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "monitorprof"
NODE_TEST = ["node", "--test", "--test-reporter=tap"]
JUNIT = [Path("/usr/share/java") / f"{name}.jar" for name in (
    "junit-jupiter-api", "junit-jupiter-engine", "junit-platform-commons", "junit-platform-console",
    "junit-platform-engine", "junit-platform-launcher", "junit-platform-reporting", "opentest4j",
    "apiguardian-api", "picocli", "opentest4j-reporting-events", "opentest4j-reporting-schema")]
JUNIT_OPTIONS = ["org.junit.platform.console.ConsoleLauncher", "--fail-if-no-tests",
                 "--disable-ansi-colors", "--details=tree", "--details-theme=ascii"]


def junit_classpath(*others):
    if not JUNIT[0].exists():
        pytest.skip("junit5 is not installed")
    return ":".join(map(str, [*others, *JUNIT]))


def need_julia():
    return shutil.which("julia") or need(TOOLS / "julia/bin/julia")
