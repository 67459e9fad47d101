"""Every `berth` and `make` that a page shows, run or not, gets past the real parser or Makefile."""

import argparse
import importlib.util
import os
import re
import shlex
import subprocess
import sys
from itertools import groupby
from unittest import mock

import pytest
import typer

from scheduler.cli.main import app
from scheduler.cli.words import option_of, read_line, subcommands
from tests.docs.manual import PAGES, ROOT, SHELLS, blocks, code_spans, commands
from tests.docs.not_run import REASONS, excuses

BERTH = typer.main.get_command(app)
# A block of any other language would escape every check. One with none is output.
LANGUAGES = {*SHELLS, "", "yaml", "json", "python", "csv", "dockerfile"}
WITH_A_PARSER = ("benchmarks", "e2e.chaos", "e2e.differential")


def calls(statement):
    """The words of each program in it, without variables, comments and redirections."""
    words = shlex.shlex(re.sub(r"\d?> \S+", "", statement), posix=True, punctuation_chars=True)
    words.whitespace_split = True
    for is_operator, group in groupby(words, lambda word: set(word) <= set("();<>|&")):
        call = list(group)
        while call and re.match(r"\w+=|kubectl$", call[0]):
            del call[0]
        if call and not is_operator:
            yield call


def check(call):
    match call:
        case ["berth", *words]:
            line = read_line(BERTH, words)
            assert not subcommands(line.command), f"{words} names no command"
            line.command.make_context("berth", line.arguments)
        case ["make", *_]:
            dry = [*call, "--dry-run", "--no-print-directory", "--old-file=.venv/.ready"]
            bare = {"PATH": os.environ["PATH"]}  # or it inherits the ARGS of `make test`
            recipe = subprocess.run(
                dry, cwd=ROOT, env=bare, capture_output=True, text=True, check=True
            )
            for line in recipe.stdout.replace("\\\n", "").splitlines():
                check(shlex.split(line))
        case [".venv/bin/python", "-m", module, *words] if module in WITH_A_PARSER:
            parse_only(module, words)
        case [".venv/bin/python", "-m", module, *_]:
            assert importlib.util.find_spec(module), module
        case [".venv/bin/pytest", *words]:
            assert all((ROOT / each).exists() for each in words if not each.startswith("-"))


class Parsed(Exception):
    pass


def parse_only(module, words):
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(parser):
        raise Parsed(parse(parser, words))

    main = importlib.import_module(f"{module}.__main__").main
    with (
        mock.patch.object(argparse.ArgumentParser, "parse_args", parse_and_stop),
        mock.patch.object(sys, "argv", [module, "--help"]),  # should it come to parse otherwise
        pytest.raises(Parsed),
    ):
        main()


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_of_blocks(page):
    assert {block.language for block in blocks(page)} <= LANGUAGES
    assert not [each for each in blocks(page, "") if re.match(r"\$ |berth |make ", each.text)]
    for block in blocks(page, *SHELLS):
        for command in commands(block):
            for call in calls(command.text.partition("<<")[0]):
                check(call)


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_in_sentences(page):
    """These leave out required words, and have names in place of values."""
    for span in set(code_spans(page)):
        is_command = re.search(r"(^|\| )(kubectl berth|berth|make) (?!__complete|…)", span)
        for call in calls(span) if is_command else ():
            if call[0] == "make":
                check(call)
            elif call[0] == "berth" and call[1:]:
                line = read_line(BERTH, call[1:])
                flags = [each for each in line.arguments if re.match(r"--?(?!h$|help$)\w", each)]
                assert [each for each in flags if not option_of(line.command, each)] == [], span
                assert not subcommands(line.command) or line.arguments[:1] in ([], flags[:1]), span


@pytest.mark.parametrize(
    "statement",
    [
        "berth explian",
        "kubectl berth explain --form x",
        "source <(berth completion csh)",
        "true | berth run --seed x",
        "make benhc",
        "A=b make test ARGS=e2e/absent",
        'make bench ARGS="--only absent"',
        'make chaos ARGS="--turns 5"',
    ],
)
def test_a_wrong_command_is_caught(statement):
    with pytest.raises((Exception, SystemExit)):
        for call in calls(statement):
            check(call)


def test_each_reason_for_not_running_a_block_is_needed():
    used = {each for page in PAGES for block in blocks(page, *SHELLS) for each in excuses(block)}
    assert used == set(REASONS)
