"""The full-screen view, in a tmux server of the test's own."""

import contextlib
import os
import shlex
import shutil
import signal

import pytest

from harness import FATHOM, run
from running import needs_translator, run_prefix, wait_until
from watching import work, worker

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")


class Terminal:
    def tmux(self, *words):
        environment = {**os.environ, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}
        result = run("tmux", "-u", "-S", "socket", "-f", "/dev/null", *words, env=environment)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def until(self, condition):
        """Gives the screen once it meets the condition, or holds the text."""
        def look():
            self.text = self.tmux("capture-pane", "-p")
            return condition in self.text if isinstance(condition, str) else condition(self.text)

        try:
            wait_until(look)
        except AssertionError:
            pytest.fail(f"the screen stayed:\n{self.text}")
        return self.text

    def until_rows(self, *ids):
        return self.until(lambda text: ids_on(text) == list(ids))


def ids_on(text):
    return [int(word) for line in text.splitlines() for word in line.split()[:1] if word.isdigit()]


@contextlib.contextmanager
def terminal(*pids, options="", before=""):
    top = f"{shlex.quote(str(FATHOM))} top -d 0.1 {options} -p {','.join(map(str, pids))}"
    screen = Terminal()
    screen.tmux(
        "new-session", "-d", "-x", 80, "-y", 24,
        f"trap : INT; stty -g >before; {before} {top}; s=$?; stty -g | cmp - before"
        " && echo restored, status $s; read line",
    )
    try:
        yield screen
    finally:
        # A sanitized top that is hung up on can spin for good as it exits.
        screen.tmux("set-option", "remain-on-exit", "on")
        with contextlib.suppress(ProcessLookupError):
            os.killpg(int(screen.tmux("display-message", "-p", "#{pane_pid}")), signal.SIGKILL)
        screen.tmux("kill-server")


def test_rows_are_sorted_filtered_and_joined():
    shutil.copy(work(), "alpha")
    shutil.copy(work(), "beta")
    with worker("./beta") as beta, worker("./alpha") as alpha:
        beta.do("doubles=0.05")
        with terminal(alpha.pid, beta.pid) as screen:
            screen.until("sort: MFLOPS")
            screen.press("<", "<", "<")
            screen.until("sort: USRSEC")
            screen.until_rows(beta.pid, alpha.pid)
            screen.press("r")
            screen.until_rows(alpha.pid, beta.pid)
            screen.press("/", "BETA", "Enter")
            screen.until_rows(beta.pid)
            beta.do("threads=2")
            screen.until(lambda text: len(ids_on(text)) == 3)
            screen.press("t")
            assert "Processes: 2" in screen.until_rows(beta.pid)
            screen.press("Escape")
            screen.until_rows(alpha.pid, beta.pid)
            screen.press("i")
            screen.until_rows()
            screen.press("q")
            screen.until("restored, status 0")


@needs_translator
def test_the_sparkline_follows_the_work_and_a_slow_task_is_marked(ledger_root):
    options = "--slow-voprat 50 --slow-for 1"
    with worker(*run_prefix("exact"), work()) as job, terminal(job.pid, options=options) as screen:
        screen.until("ledger  " + "▁" * 8)
        job.process.stdin.write(b"scalars=20\n")
        screen.until("SLOW (scalar)")
        screen.until("█")
        os.kill(job.pid, signal.SIGSTOP)
        screen.until(lambda text: "▁▁ work" in text and "SLOW" not in text)


def test_help_and_causes_are_shown_at_any_size():
    with worker() as job, terminal(job.pid) as screen:
        assert "PORTCONF" not in screen.until("▁▁▁")
        screen.tmux("resize-window", "-x", 220, "-y", 30)
        screen.until(lambda text: "PORTCONF" in text and text.splitlines()[29].startswith("? help"))
        for width, height in (20, 3), (1, 1), (80, 24):
            screen.tmux("resize-window", "-x", width, "-y", height)
            screen.press("Down", "NPage")
        screen.press("?")
        screen.until("kernel      times alone")
        screen.press("x", "w")
        screen.until("L1CMISS: this time is only simulated")
        screen.until("PORTCONF: only a vector engine measures this time")
        screen.press("C-c")
        screen.until("restored, status 0")


@pytest.mark.parametrize("locale, accent, flat", [("C.UTF-8", "é", "▁"), ("C", r"\xc3\xa9", "_")])
def test_a_name_cannot_command_the_terminal(locale, accent, flat):
    shutil.copy(work(), name := "./é\x1b]2;owned\x07\n%s")
    with worker(name) as job, terminal(job.pid, before=f"LC_ALL={locale}") as screen:
        screen.until(flat * 3)
        screen.press("w")
        screen.until(rf"./{accent}\x1b]2;owned\x07\x0a%s")
        assert "owned" not in screen.tmux("display-message", "-p", "#{pane_title}")


@pytest.mark.parametrize("before", ["TERM=dumb", "TERM=unheard-of"])
def test_a_terminal_that_cannot_do_it_gets_plain_intervals(before):
    with worker() as job, terminal(job.pid, options="1", before=before) as screen:
        assert "SUM NUMA" in screen.until("restored, status 0")
