"""skips.py LOG: fails if the test runners' output shows a skip that expected-skips.txt lacks."""
import re
import sys
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

LIST = Path(__file__).with_name("expected-skips.txt")
# Each has the test's name and the reason.
FORMS = [re.compile(form) for form in (
    r"SKIPPED (.+?): (.*)",  # conftest.py, and the Julia tests
    r"\s*ok (?:\d+ )?- (.+?) +# SKIP ?(.*)",  # TAP, from Criterion and Node
    r"[| ]*[+']-- (.+?) \[[AS]\] ?(?:Assumption failed: )?(.*)",  # JUnit's tree
    r"(Test Summary): .*\b(Broken)\b.*",  # Julia's `@test_skip`
)]


def skips_in(output: str) -> Iterator[str]:
    for line in output.splitlines():
        for form in FORMS:
            if found := form.fullmatch(line.rstrip()):
                yield f"{found[1]}: {found[2]}"


def main(log: str) -> int:
    # Brackets are for pytest's parameters, so only * and ? are wild.
    expected = [line.replace("[", "[[]") for line in LIST.read_text().splitlines()
                if line and not line.startswith("#")]
    skips = set(skips_in(Path(log).read_text(errors="replace")))
    unexpected = sorted(skip for skip in skips
                        if not any(fnmatchcase(skip, pattern) for pattern in expected))
    for skip in unexpected:
        print(f"Not in {LIST.name}: {skip}")
    print(f"{len(skips)} skipped, {len(unexpected)} of them unexpectedly")
    return 1 if unexpected else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
