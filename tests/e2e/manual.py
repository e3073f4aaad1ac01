"""Reads the manual, and the options that each command's help lists."""

import functools
import re
import shlex

from harness import BUILD, ROOT, fathom, run

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FENCED = re.compile(r"^```([\w+]*)\n(.*?)^```$", re.M | re.S)


def blocks(page, language):
    return [text for kind, text in FENCED.findall(PAGES[page].read_text()) if kind == language]


def prose(page):
    return FENCED.sub("", PAGES[page].read_text())


def quoted(page):
    """What stands between backticks."""
    return [" ".join(text.split()) for text in re.findall(r"`([^`]+)`", prose(page))]


def shell_lines(page):
    return "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()


@functools.cache
def commands():
    own = re.findall(r"^  (\w+)  ", fathom("--help").stdout, re.M)
    older = sorted(path.name for path in (BUILD / "bin").iterdir() if path.name != "fathom")
    return [f"fathom {name}" for name in own] + older


def call(command, *arguments):
    program, *words = command.split()
    return run(BUILD / "bin" / program, *words, *arguments)


@functools.cache
def help_of(command):
    return call(command, "--help").stdout


@functools.cache
def options_of(command):
    """Maps each option to whether it takes a value."""
    options = {}
    for heading in re.findall(r"^ {2,6}(-\S.*?)(?:  |$)", help_of(command), re.M):
        takes_value = bool(re.search(r"(^|[ ,])-[\w-]+[ =][^-\s]", heading))
        options |= dict.fromkeys(re.findall(r"(?:^|, )(--?\w[\w-]*)", heading), takes_value)
    if not command.startswith("fathom"):  # these name in prose what they only accept
        description = re.sub(r"fathom top\s\S+|Examples?:.*", "", help_of(command), flags=re.S)
        options = dict.fromkeys(re.findall(r"(?<=\s)--\w[\w-]*", description), False) | options
    return options


def unknown_words(line):
    """The commands and options of ours in a line of shell that no help lists."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words, unknown, command = iter(lexer), [], None
    for word in words:
        name = word.partition("=")[0]
        if command and word.startswith("-") and word.strip("-"):
            if name not in options_of(command) and name != "--help":
                unknown.append(f"{command} {name}")
            elif options_of(command).get(name) and name == word:
                next(words, None)
        elif word in ("fathom", "build/bin/fathom"):
            command = f"fathom {(verb := next(words, ''))}"
            if command not in commands():
                unknown += [command] * (verb.isalpha() and verb.islower())
                command = None
        elif word in commands():
            command = word
        elif word in ("--", "|", ";", "&&", ")") or "PROGRAM" in help_of(command or "fathom")[:90]:
            command = None
    return unknown
