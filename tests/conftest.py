"""Says every skip aloud, in the form that skips.py reads."""
import os
from typing import Any

from skips import skips_in

# For what runs outside a workspace, which has a cache of its own.
os.environ["MONITORPROF_CACHE_DIR"] = "off"


def pytest_terminal_summary(terminalreporter: Any) -> None:
    for report in terminalreporter.stats.get("skipped", []):
        _, _, reason = report.longrepr
        terminalreporter.line(f"SKIPPED {report.nodeid}: {reason.removeprefix('Skipped: ')}")
    # A test that starts another runner prints what that said.
    for report in terminalreporter.stats.get("passed", []):
        for skip in skips_in(report.capstdout):
            terminalreporter.line(f"SKIPPED {report.nodeid}: {skip}")
