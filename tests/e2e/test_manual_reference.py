"""The manual has every count, metric and option, and its links lead somewhere."""

import configparser
import json
import re

import pytest

from harness import ROOT, fathom
from manual import PAGES, commands, help_of, prose, quoted


def table(heading):
    """The rows under that heading of the first column, by name."""
    text = prose("counts-and-metrics.md").partition(f"\n| {heading} |")[2].partition("\n\n")[0]
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()[2:]]
    return {name: row[1:] for row in rows for name in re.findall(r"`(\w+)`", row[0])}


def offered(kind):
    return {entry["name"]: entry for entry in json.loads(fathom("list", "--json").stdout)[kind]}


def test_every_quantity_is_there_with_its_sources():
    data = configparser.ConfigParser(interpolation=None)
    data.read(ROOT / "data/quantities.ini")
    rows = table("Quantity")
    assert set(rows) == set(offered("quantities"))
    for name, (meaning, sources) in rows.items():
        section = data[f"quantity {name}"]
        if "formula" in section:
            assert f"`{section['formula']}`" in meaning
        else:
            assert set(sources.split(", ")) == set(section["sources"].split()), name


def test_every_metric_is_there_with_its_formula_and_the_sources_of_its_inputs():
    rows, metrics = table("Metric"), offered("metrics")
    assert set(rows) == set(metrics)
    sources = {name: set(row[-1].split(", ")) for name, row in (rows | table("Quantity")).items()}
    for name, (formula, unit, _) in rows.items():
        assert (formula, unit) == (f"`{metrics[name]['formula']}`", metrics[name].get("unit") or "")
        inputs = re.findall(r"\b[a-z]\w+\b(?!\()", formula)
        if "else" not in inputs:
            counted = [sources[word] for word in inputs if sources[word] != {"kernel"}]
            # The clock and the simulation go with exact counts.
            beside_exact = {"sampled", "simulated"}
            estimated = beside_exact & set().union(*counted)
            if not all(each & (beside_exact | {"exact"}) for each in counted):
                estimated = set()
            assert sources[name] == set.intersection(*counted or [{"kernel"}]) | estimated, name


def test_every_set_is_there():
    assert set(table("Set")) == set(offered("sets"))


def test_every_option_is_there():
    text = "".join(path.read_text() for path in PAGES.values())
    known = set(re.findall(r"(?<![\w-])--?\w[\w-]*", text))
    for command in (name for name in commands() if name.startswith("fathom ")):
        for short, long in re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", help_of(command), re.M):
            assert long in known or short in known, f"{command} {long}"


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path.name), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        path = PAGES[page].parent / name if name else PAGES[page]
        assert path.exists() and (not anchor or anchor in anchors(path)), (name, anchor)


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\(docs/([\w-]+\.md)\)", prose("README.md"))
    assert sorted(set(PAGES) - {"README.md", *linked}) == []


def test_the_architecture_has_every_folder_and_names_files_that_exist():
    names = quoted("architecture.md")
    assert [path.name for path in ROOT.glob("src/*") if path.name not in names] == []
    paths = [name for name in names if re.fullmatch(r"\w+/[\w./]*", name)]
    assert [path for path in paths
            if not (ROOT / path).exists() and not any(ROOT.glob(f"src/**/{path}"))] == []
