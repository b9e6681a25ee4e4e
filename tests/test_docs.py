"""The manual: samples give what they show, links lead somewhere, and public names are listed."""

import ast
import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

import fastglove
from fastglove.cli.main import cli, run_command

from .helpers import COMMAND, topic_documents, write_corpus

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run.*?-->\n+)?^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
SAMPLE_WORDS = "king queen man woman paris london ice steam water gas the of kingdom kings"


def samples(page):
    found = BLOCK.findall(page.read_text("utf-8"))
    return [(language, code) for skipped, language, code in found if not skipped]


@pytest.fixture(scope="module")
def sample_text():
    words = SAMPLE_WORDS.split()
    names = {f"t{n // 4}w{n % 4}": word for n, word in enumerate(words)}
    documents = topic_documents(lines=600, topics=4, words_a_topic=45)
    letters = str.maketrans("0123456789", "abcdefghij")  # tokens with digits have no spelling
    return [[names.get(word, word.translate(letters)) for word in line] for line in documents]


def run_shell(code):
    lines = code.replace("\\\n", " ").splitlines()
    commands = [words for line in lines if (words := shlex.split(line, comments=True))]
    if all(words[0] == "fastglove" for words in commands) and not re.search("[<>|$*]|--mem", code):
        for words in commands:  # in this process, which saves most of the time
            assert run_command(words[1:]) == 0, words
    elif os.name == "posix":
        script = f'fastglove() {{ {shlex.join(COMMAND)} "$@"; }}\n{code}'
        done = subprocess.run([shutil.which("sh"), "-ec", script], capture_output=True, timeout=600)
        assert done.returncode == 0, done.stderr.decode()


def run_python(code, name, names):
    """A comment that is a Python literal is what its line gives, or prints."""
    for statement in ast.parse(code).body:
        comment = code.splitlines()[statement.end_lineno - 1].partition("  # ")[2]
        try:
            shown = ast.literal_eval(comment)
        except SyntaxError, ValueError:
            exec(compile(ast.Module([statement], []), name, "exec"), names)
        else:
            assert eval(ast.unparse(statement).removeprefix("print"), names) == shown


@pytest.mark.filterwarnings("ignore::fastglove.FastGloveWarning")
@pytest.mark.parametrize("page", [p for p in PAGES if samples(p)], ids=lambda page: page.stem)
def test_the_samples_run(page, sample_text, monkeypatch):
    write_corpus("corpus.txt", sample_text)
    if find_spec(name := f"tests.samples.{page.stem}"):
        import_module(name).prepare()
    module = type(sys)("sample")  # classes that a sample defines must have a module
    monkeypatch.setitem(sys.modules, "sample", module)
    for language, code in samples(page):
        if any(name in code and not find_spec(name) for name in ("gensim", "usearch")):
            continue
        if language == "sh":
            run_shell(code)
        else:
            run_python(code, page.name, vars(module))


def test_a_sample_that_shows_a_wrong_result_fails():
    run_python("x = 2\nprint([x + 1])  # [3]\nx, 1  # 2, 1\nx  # not a result", "page", {})
    for code in ("print(1 + 1)  # 3", "[1], True  # [1], False"):
        with pytest.raises(AssertionError):
            run_python(code, "page", {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_public_name_and_command_is_listed():
    listed = (ROOT / "docs" / "names.md").read_text("utf-8")
    assert [n for n in [*fastglove.__all__, *cli.commands] if f"`{n}`" not in listed] == []


def test_help_explains_every_listed_parameter():
    functions = [fastglove.Corpus, fastglove.Trainer, fastglove.Vectors, fastglove.Vocabulary]
    for row in (ROOT / "docs" / "names.md").read_text("utf-8").splitlines():
        if len(cells := row.split("|")) == 4:
            names, methods = (re.findall(r"`(\w+)`", cell) for cell in cells[1:3])
            owners = [getattr(fastglove, name) for name in names]
            functions += filter(inspect.isfunction, owners)
            functions += [next(getattr(o, m) for o in owners if hasattr(o, m)) for m in methods]
    assert len(functions) > 50
    assert [missing for function in functions for missing in missing_from_help(function)] == []


def missing_from_help(function):
    names = inspect.signature(function).parameters.keys() - {"self"}
    text = inspect.getdoc(function) or ""
    return [f"{function.__qualname__}: {name}" for name in names if f"    {name}:" not in text]
