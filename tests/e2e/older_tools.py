"""Builds programs against fathom's libraries, and reads the older tools' reports."""

import platform
import re
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import BUILD, build, commented_line, run

needs_exact_counts = pytest.mark.skipif(
    platform.machine() != "x86_64", reason="exact counts need x86-64"
)
needs_perfsuite = pytest.mark.skipif(
    not (BUILD / "bin" / "psrun").exists(), reason="this build has no libxml2"
)


def linked(source, *flags):
    folders = f"-I{BUILD}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib"
    return build(f"older/{source}", "-D_GNU_SOURCE", "-pthread", *folders, *flags)


def line_of(source, comment):
    return commented_line(f"older/{source}", comment)


def run_well(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def only(pattern):
    (path,) = Path().glob(pattern)
    return path


def files():
    return sorted(path.name for path in Path().iterdir())


def await_end(ledger_root):
    """For a program that did not wait for its collector."""
    deadline = time.monotonic() + 60
    while any(ledger_root.iterdir()):
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Perfhpm:
    """As its other readers do, it takes each line from the first section on as NAME: VALUE."""

    def __init__(self, path=None):
        self.text = (path or only("perfhpm*")).read_text()
        head, *sections = self.text.split(" Instrumented section: ")
        self.head = " ".join(head.split())
        self.sections = {}
        for section in sections:
            first, *lines = filter(None, section.splitlines())
            number, label, task = re.fullmatch(
                r"(-?\d+) - Label: (.*) - process: (-?\d+)", first
            ).groups()
            fields = {"label": label, "task": int(task)}
            for line in lines:
                name, value = line.split(":", 1)
                fields[re.sub(r" \(.*", "", name.strip())] = value.strip()
            assert int(number) not in self.sections
            self.sections[int(number)] = fields

    def number(self, section, name):
        return float(self.sections[section][name].split()[0])

    def flops(self):
        return [(fields["label"], int(fields["PM_FPU0_CMPL"])) for fields in self.sections.values()]

    def events(self):
        return [name for name in next(iter(self.sections.values())) if name.startswith("PM_")]


class Hwpcreport:
    def __init__(self, pattern):
        self.root = ElementTree.parse(only(pattern)).getroot()
        self.counts = {event.get("name"): int(event.text) for event in self.root.iter("hwpcevent")}
        self.absent = {e.get("name"): e.get("reason") for e in self.root.iter("absentevent")}
        self.notes = [note.text for note in self.root.iter("note")]

    def text(self, element):
        return self.root.findtext(f".//{element}")

    def cpu_seconds(self):
        return float(self.text("usertime")) + float(self.text("systemtime"))


def event_list(*names, attributes='class="PAPI"'):
    events = "".join(f'  <ps_hwpc_event type="preset" name="{name}" />\n' for name in names)
    return (
        f'<?xml version="1.0" encoding="UTF-8" ?>\n<ps_hwpc_eventlist {attributes}>\n'
        f"  <!-- a comment -->\n{events}</ps_hwpc_eventlist>\n"
    )
