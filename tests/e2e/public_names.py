"""Finds the names that users script against. `make public-names` adds the new ones to the lists."""

import contextlib
import json
import lzma
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import BUILD, ROOT, fathom, run
from manual import commands, options_of
from replayed_machines import haswell

KEPT = ROOT / "tests" / "compatibility"
PROFILE = "format-1.fathom"
ROWS_LOOKED_AT = 200

# Their keys are names of the catalog, which has a list of its own.
MAPS = {
    "report": r"\b(counts|metrics)\.\w+",
    "diff": r"(?<=[\]s])(\.(?:before|after|change|change_percent))\.\w+",
    "top": r"\b(counts)\.\w+",
}
READING_KEY = r"(?:\*|(?:resources|metrics)\.\w+|nodes\[\]\.\w+)(\.\w+)$"
# Whether a command that asks the machine has these depends on the machine.
OCCASIONAL = r"\.(reason|remedy|estimate|partial)$"


def unpack(name=PROFILE):
    Path(name).write_bytes(lzma.decompress((KEPT / f"{name}.xz").read_bytes()))
    return name


def output(*arguments, **options):
    result = fathom(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def symbols():
    for library in sorted(BUILD.glob("lib/*.so")):
        yield f"{library.name} {library.resolve().name}"
        if library.resolve().name.startswith(library.name):
            for name in run("nm", "-D", "--defined-only", "-j", library).stdout.split():
                if not name.lower().startswith("fathom_private"):
                    yield f"{library.name} {name}"
    yield from (f"include/{header.name}" for header in BUILD.glob("include/*"))
    code = "import fathom, fathom.watch as w; print(*fathom.__all__, *w.__all__)"
    result = run(sys.executable, "-Bc", code, cwd=BUILD / "lib" / "python")
    yield from (f"python {name}" for name in result.stdout.split())


def options():
    for command in commands():
        yield command
        yield from (f"{command} {option}" for option in options_of(command))


def catalog():
    offers = json.loads(output("list", "--json"))
    for kind in "sets", "quantities", "metrics":
        yield from (f"{kind} {entry['name']}" for entry in offers[kind])


def views_of(profile):
    with contextlib.closing(sqlite3.connect(f"file:{profile}?immutable=1", uri=True)) as database:
        yield from database.execute("SELECT v.name, c.name FROM sqlite_master v,"
                                    " pragma_table_info(v.name) c WHERE v.type = 'view'")


def sql():
    output("run", "-q", "--counters=off", "-o", "new.fathom", "true")
    return (f"{view} {column}" for view, column in views_of("new.fathom"))


def csv_tables():
    return fathom("report", PROFILE, "--csv", "?").stderr.partition(" are ")[2].strip().split(", ")


def csv():
    figures = {name.split()[1] for name in catalog() if not name.startswith("sets ")}
    for table in csv_tables():
        header = output("report", PROFILE, "--csv", table).split()[0]
        own, source, rest = header.partition(",source")
        columns = (own + source).split(",") + [c for c in rest.split(",")[1:] if c not in figures]
        yield from (f"{table} {column}" for column in columns)


def paths(value, path=""):
    if isinstance(value, list):
        for item in value[:ROWS_LOOKED_AT]:
            yield from paths(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from paths(item, f"{path}.{key}")


def keys(command, *arguments, **options):
    """Readings are alike wherever they stand, so their keys are listed once."""
    is_live = command not in ("report", "diff", "scaling")
    for path in set(paths(json.loads(output(command, *arguments, "--json", **options)))):
        path = re.sub(MAPS[command], r"\1.*", path) if command in MAPS else path
        reading = re.search(READING_KEY, path)
        if not is_live:
            yield f"reading {reading[1]}" if reading else f"{command} {path}"
        elif not reading and not re.search(OCCASIONAL, path):
            yield f"{command} {path}"


def json_keys():
    yield from keys("report", PROFILE)
    yield from keys("diff", PROFILE, PROFILE, "--fail-if", "flops>+0")
    output("run", "-q", "--counters=off", "-o", "new.fathom", "true")
    yield from (key for key in keys("diff", PROFILE, "new.fathom") if ".setup" in key)
    yield from keys("scaling", PROFILE, "new.fathom")
    yield from keys("list")
    yield from keys("doctor")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as task:
        yield from keys("top", "-p", task.pid, "-d", "0.05", "1")


def machine_json_keys():
    """These need the permission to count the whole machine."""
    environment = haswell(sockets=1).environment
    yield from keys("mem", "-d", "0.1", "1", env=environment)
    yield from keys("peak", "-d", "0.1")


def outputs():
    """A new table adds to all three, so they are one list."""
    for kind, find in {"sql": sql, "csv": csv, "json": json_keys}.items():
        yield from (f"{kind} {name}" for name in find())


FINDERS = {"symbols": symbols, "commands": options, "catalog": catalog, "outputs": outputs,
           "json-machine": machine_json_keys}


def listed(kind):
    path = KEPT / f"{kind}.txt"
    return set(path.read_text().splitlines()) if path.exists() else set()


def update():
    for kind, find in FINDERS.items():
        before, now = listed(kind), set(find())
        for name in sorted(before - now):
            print(f"{kind}.txt keeps what this build lacks: {name}")
        (KEPT / f"{kind}.txt").write_text("".join(f"{name}\n" for name in sorted(before | now)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        os.environ["FATHOM_CACHE_DIR"] = folder
        unpack()
        update()
