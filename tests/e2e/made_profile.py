"""Profiles made by hand, for what a real run cannot be made to give on demand."""

import csv
import io
import sqlite3

from harness import BUILD, fathom

SCHEMA = (BUILD / "src/profile/schema.sql").read_text()
SECOND = 10**9
TABLES = (
    "run counts metrics resources processes threads modules functions lines call_tree findings "
    "notes placement settings"
).split()


class Text(bytes):
    """Stored as TEXT, even where it is not UTF-8."""


class MadeProfile:
    """One host, and a run of two seconds."""

    def __init__(self, path="made.fathom", command=("./a.out",), vector_bits=256, **run):
        self.path = path
        self.db = sqlite3.connect(path, isolation_level=None)
        self.db.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF;" + SCHEMA)
        usual = dict(fathom_version="0", start_ns=SECOND, wall_ns=2 * SECOND, exit_status=0)
        usual.update(complete=1, counters="exact", sample_period_ns=SECOND // 100)
        self.quantities, self.sources = {}, {}
        self.add("run", **{**usual, **run})
        for word in command:
            self.add("argument", text=word)
        self.add("host", name="node", vector_bits=vector_bits)
        self.module = self.add("module", path="/bin/a.out")

    def add(self, table, **columns):
        """A source is given by its name."""
        if columns.get("source") is not None:
            columns["source"] = self.source(columns["source"])
        marks = ",".join("CAST(? AS TEXT)" if type(v) is Text else "?" for v in columns.values())
        sql = f"INSERT INTO {table}({','.join(columns)}) VALUES({marks})"
        return self.db.execute(sql, list(columns.values())).lastrowid

    def quantity(self, name):
        if name not in self.quantities:
            self.quantities[name] = self.add("quantity", name=name)
        return self.quantities[name]

    def source(self, name):
        if name not in self.sources:
            self.sources[name] = self.add("source", name=name)
        return self.sources[name]

    def process(self, pid=100, program="./a.out", translated=1, **more):
        times = dict(start_ns=SECOND, end_ns=3 * SECOND, complete=1)
        return self.add(
            "process", host=1, pid=pid, program=program, translated=translated, **times, **more
        )

    def thread(self, process, tid=100, cpu_ns=SECOND, **more):
        return self.add("thread", process=process, tid=tid, start_ns=SECOND, cpu_ns=cpu_ns, **more)

    def reading(self, name, value, source="exact", estimate=0, partial=0, **more):
        marks = dict(source=source, estimate=estimate, partial=partial)
        self.add("reading", host=1, quantity=self.quantity(name), value=value, **marks, **more)

    def location(self, name, file=None, line=None, spinning=0, inlined_at=None):
        function = self.add("function", module=self.module, name=name, file=file, line=line)
        place = dict(file=file, line=line, spinning=spinning, inlined_at=inlined_at)
        return self.add("location", function=function, **place)

    def count(self, location, source="exact", **counts):
        for name, value in counts.items():
            count = dict(quantity=self.quantity(name), value=value, source=source)
            self.add("location_count", location=location, **count)

    def time(self, thread, stack, cpu=0.0, off=0.0, address=None):
        """`stack` lists locations from the outermost."""
        context = None
        for location in stack:
            context = self.add("context", parent=context, location=location, address=address)
        spent = dict(cpu_ns=round(cpu * SECOND), off_cpu_ns=round(off * SECOND))
        samples = round((cpu + off) * 100)
        self.add("context_time", thread=thread, context=context, samples=samples, **spent)

    def build_unoptimized(self):
        """Makes the module the user's own, built with -O0, which is enough for a finding."""
        self.db.execute("UPDATE module SET path = '/home/a.out' WHERE id = ?", [self.module])
        self.add("setting", section="compilers", name="/home/a.out", value="GNU C++17 12.2.0 -O0")

    def loop(self, location, start, end, **counts):
        sql = "SELECT function, file, line FROM location WHERE id = ?"
        function, file, line = self.db.execute(sql, [location]).fetchone()
        loop = self.add("loop", function=function, file=file, line=line, address=start)
        trips = dict(entries=1, source_entries=1, iterations=10**6)
        compiled = self.add("compiled_loop", loop=loop, address=start, busiest=location, **trips)
        self.add("loop_range", compiled_loop=compiled, start_address=start, end_address=end)
        for name, value in counts.items():
            count = dict(quantity=self.quantity(name), value=value, source="exact")
            self.add("loop_count", loop=loop, **count)


def text(path, *flags):
    result = fathom("report", path, *flags)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def table(path, name):
    return list(csv.DictReader(io.StringIO(text(path, "--csv", name)), strict=True))


def named(rows, name):
    (row,) = (row for row in rows if row["name"] == name)
    return row


def assert_fits_one_screen(summary):
    lines = summary.splitlines()
    assert 0 < len(lines) <= 23, summary
    assert max(map(len, lines)) <= 80, summary
