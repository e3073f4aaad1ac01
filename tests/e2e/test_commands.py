"""The words before a command's own options."""

import pytest
from harness import fathom


@pytest.mark.parametrize(
    "word, advice", [("reprot", "nearest: report"), ("./solver", "put 'run' before it")]
)
def test_an_unknown_command_gets_advice(word, advice):
    result = fathom(word)
    assert (result.returncode, result.stdout) == (2, "") and advice in result.stderr


def test_help_takes_a_command():
    assert fathom("help", "run").stdout == fathom("run", "--help").stdout != ""
