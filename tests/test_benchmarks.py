"""The benchmarks reach into the package, and so must follow its changes."""

from importlib import import_module
from pathlib import Path

import pytest
from click.testing import CliRunner

FILES = (Path(__file__).parents[1] / "benchmarks").glob("[a-z]*.py")
MODULES = sorted(path.stem for path in FILES if "test" not in path.stem)


@pytest.mark.parametrize("name", MODULES)
def test_a_benchmark_imports(name):
    assert import_module(f"benchmarks.{name}").__doc__


def test_compare_times_and_scores_a_system(corpus):
    from benchmarks.compare import compare

    Path("pairs.tsv").write_text("t0w1\tt0w2\t9\nt1w1\tt1w2\t8\nt0w1\tt1w1\t1\nt0w2\tt1w2\t2\n")
    arguments = [str(corpus), "--eval", "pairs.tsv", "--dim", "16", "--only", "skipgram"]
    result = CliRunner().invoke(compare, arguments, catch_exceptions=False)
    (row,) = (line for line in result.stdout.splitlines() if "skipgram" in line)
    assert float(row.split()[-1]) >= 0.6
