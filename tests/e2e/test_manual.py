"""The installed manual pages and completions agree with what the commands accept."""
import os
import pty
import re
import select
import subprocess
import time

import pytest
from harness import PREFIX, ROOT, TIME_LIMIT_S, need

COMMANDS = sorted(path.stem for path in (ROOT / "reporter/commands").glob("*.c"))
SHARE = PREFIX / "share"


def options_of(work, command):
    """By name, whether each takes a value. From --usage, which the generator does not read."""
    found = re.findall(r"\[(--[\w-]+)(=?)", work.monitorprof(command, "--usage").stdout)
    return {name: bool(equals) for name, equals in found}


def rendered(work, page):
    result = work.run(need("groff"), "-ww", "-man", "-Tascii", "-P-cbou", "-rLL=500n",
                      SHARE / "man" / f"man{page[-1]}" / page)
    assert not result.stderr
    return result.stdout


def bash_offers(work, *words):
    return work.run(
        "bash", "-c", 'source "$0"; COMP_WORDS=(monitorprof "$@"); COMP_CWORD=$#; _monitorprof;'
        'echo "${COMPREPLY[@]}"', SHARE / "bash-completion/completions/monitorprof", *words
    ).stdout.split()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_page_and_is_completed_with_the_values_it_takes(work, command):
    options = options_of(work, command)
    page = rendered(work, f"monitorprof-{command}.1")
    assert set(re.findall(r"^ {7}(?:-\S, )?(--[\w-]+)", page.split("OPTIONS")[1], re.M)) \
        == set(options) == set(bash_offers(work, command, "--"))
    for option in (name for name, valued in options.items() if valued):
        refusal = work.monitorprof(command, f"{option}=?", "--help", status=None).stderr
        listed = re.search(r"takes (\S+\|\S+), not", refusal)
        assert sorted(bash_offers(work, command, option, "")) == \
            (sorted(listed[1].split("|")) if listed else []), option


def test_the_main_page_lists_the_commands(work):
    listed = re.findall(r"monitorprof-(\w+)\(1\)", rendered(work, "monitorprof.1"))
    assert sorted(listed) == COMMANDS


def test_the_page_of_measure_so_has_every_setting(work):
    settings = re.findall(r'"(MONITORPROF_[A-Z_]+)"',
                          (ROOT / "preload/runtime/settings.c").read_text())
    terms = re.findall(r"^ {7}(MONITORPROF_\w+)$", rendered(work, "measure.so.8"), re.M)
    assert settings and set(settings) <= set(terms)


@pytest.mark.parametrize("words, offers", [
    (["re"], ["record", "report"]),
    (["report", "--format", "=", "j"], ["json"]),
    (["ctl", "out.txt", "st"], ["start", "stop"]),
    (["ctl", "st"], []),
    (["record", "--", "prog", "--sa"], []),
    (["record", "-q", "--", "shop"], ["shopt"])])
def test_bash_completes_by_position(work, words, offers):
    assert bash_offers(work, *words) == offers


def test_zsh_completes_at_a_terminal(work):
    (work.path / "one-dump.txt").touch()
    (work.path / ".zshrc").write_text(
        f"fpath=('{SHARE}/zsh/site-functions' $fpath); autoload compinit; compinit -u -D\n"
        "show() { print -r -- \"<<$BUFFER>>\"; BUFFER=; }; zle -N show\n"
        "bindkey -e; bindkey '^T' show; PS1=ready\n")
    ours, theirs = pty.openpty()
    shell = subprocess.Popen(
        [need("zsh"), "-d", "-i"], stdin=theirs, stdout=theirs, stderr=theirs, cwd=work.path,
        env=work.environment({"ZDOTDIR": work.path, "TERM": "vt100"}), start_new_session=True)
    work.started.append(shell)

    def wait_for(pattern):
        seen, deadline = "", time.monotonic() + TIME_LIMIT_S
        while not (found := re.search(pattern, seen)):
            assert select.select([ours], [], [], max(0, deadline - time.monotonic()))[0], seen
            seen += os.read(ours, 4096).decode(errors="replace")
        return found

    wait_for("ready")
    lines = {"rep": "report", "report --hist": "report --histogram",
             "report --sort=ca": "report --sort=calls", "report one": "report one-dump.txt",
             "ctl one-dump.txt sn": "ctl one-dump.txt snapshot",
             "record -q -- monitorprof lo": "record -q -- monitorprof locks",
             **{f"{command} --us": f"{command} --usage" for command in COMMANDS}}
    for typed, completed in lines.items():
        os.write(ours, f"monitorprof {typed}\t\x14".encode())
        assert wait_for("<<monitorprof (.*?) ?>>")[1] == completed
    os.close(ours)
    os.close(theirs)
