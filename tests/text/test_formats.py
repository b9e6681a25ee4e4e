"""JSON, Parquet, folders and frames: the same cells from each, within the budget."""

import gzip
import json
import lzma
import shutil
import tempfile
import uuid
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import fastglove
from fastglove import Corpus, FastGloveWarning, InputError, ResourceError
from fastglove._runtime.resources import Resources
from fastglove.memory import MemoryPlan
from tests.helpers import assert_same_counts, count_all, run
from tests.text.test_layouts import read
from tests.text.test_tables import texts_of

ROWS = [{"n": 1, "user": {"note": "tea\n[é]"}}, {"n": 2.0, "user": None}, {"n": True, "user": {}}]


def texts(table, column="text", size=1 << 20, **options):
    return texts_of(Corpus.from_table(table, text=column, **options), size)


def batches(table, memory, size=1 << 14):
    source = Corpus.from_table(table, text="text").source
    return source.within(Resources.resolve(1, memory)).rows(size)


@pytest.mark.parametrize("size", [1, 7, 1 << 20])
@pytest.mark.parametrize(
    "content", [json.dumps(ROWS), json.dumps(ROWS, indent=1), "\n".join(map(json.dumps, ROWS))]
)
def test_json_arrays_lines_and_nested_keys(content, size):
    Path("t.json").write_text(content)
    assert texts("t.json", "n", size) == ["1", "2", "True"]
    assert texts("t.json", "user.note", size) == ["tea\n[é]"]


def test_a_cut_array_is_refused():
    Path("t.json").write_text(json.dumps(ROWS)[:-1])
    with pytest.raises(InputError, match="cut short"):
        texts("t.json", "n")


@pytest.mark.parametrize(("errors", "expected"), [("replace", "a\ufffd"), ("ignore", "a")])
def test_half_a_character(errors, expected):
    Path("t.jsonl").write_text('{"text": "a\\ud83d"}')
    for table in ("t.jsonl", {"text": ["a\ud83d"]}):
        assert texts(table, errors=errors) == [expected]


def test_nested_fields_of_parquet_and_frames():
    table = pa.table({"user": [{"note": "a", "n": 1}, None, {"note": "b", "n": 2}]})
    pq.write_table(table, "t.parquet")
    for each in ("t.parquet", table, pl.from_arrow(table)):
        assert texts(each, "user.note") == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "content", "is_table"),
    [
        ("package.json", '{\n  "name": "a",\n  "more": [\n{"b": 1}]\n}\n', False),
        ("package.json", '{"name": "a", "b": 1}\n', False),
        ("run.log", '{"level": 1}\nstarted at noon\n', False),
        ("run.log", '[{"level": 1}]\nstarted at noon\n', False),
        ("wiki_00", '{"text": "a"}\n{"text": "b"}\n', True),
        ("rows.json", '{"text": "a"}\n{"text": "b"}\n', True),
        ("rows.json", '[\n {"text": "a"}\n]\n', True),
    ],
)
def test_json_given_as_text_is_refused_only_if_it_has_rows(name, content, is_table):
    Path(name).write_text(content)
    if is_table:
        with pytest.raises(InputError, match="is a table"):
            count_all(name)
    else:
        assert_same_counts(count_all(name), count_all(Corpus.from_texts([content])))


@pytest.mark.parametrize(
    "values",
    [
        [71053, "85123A"],
        [True, False],
        [7, 2.5, True],
        [1e-7, 2.5, 1e22 / 3e10],
        [2**70, 1],
        [uuid.UUID(int=7)],
        [Decimal("1.50")],
        [date(2020, 1, 2)],
        [datetime(2020, 1, 2, 10), datetime(2020, 1, 2, 10, 0, 0, 5)],
        [datetime(2020, 1, 2, 10, tzinfo=UTC)],
        [timedelta(1, 5)],
        pd.cut([1, 15], [0, 10, 20]),
        pd.period_range("2020-01", periods=2, freq="M"),
        np.array([0.1, 0.25], np.float32),
    ],
    ids=lambda values: repr(values[0]),
)
def test_a_value_has_the_name_that_python_prints(values):
    tables = [{"text": values}, pd.DataFrame({"text": values})]
    if isinstance(values[0], bool | float | Decimal | date | timedelta | pd.Period | np.float32):
        tables[1].to_parquet("t.parquet")
        tables.append("t.parquet")
    if isinstance(values[0], bool | float | date | uuid.UUID):
        tables.append(pl.DataFrame({"text": values}))
    for table in tables:
        assert texts(table) == [str(value) for value in values]


def test_months_in_parquet_are_named_before_pandas_has_been_used():
    pd.DataFrame({"m": pd.period_range("2020-01", periods=1, freq="M")}).to_parquet("t.parquet")
    run("vocab", "t.parquet", "--column", "m", "-o", "words")
    assert fastglove.Vocabulary.load("words").words == ["2020-01"]


def test_whole_floats_are_named_as_whole_numbers():
    assert texts({"text": [1.0, 1.5, np.nan, 1e16]}) == ["1", "1.5", "10000000000000000"]


class Dataset:
    """As Hugging Face's, whose columns give their rows one at a time."""

    def __init__(self, table, column_names):
        self._table, self.column_names = table, column_names

    def select_columns(self, names):
        return Dataset(self._table.select(names), names)

    def with_format(self, kind):
        assert kind == "arrow"
        return self

    def iter(self, rows):
        return (self._table[at : at + rows] for at in range(0, len(self._table), rows))


def test_streams_of_frames():
    cells = [f"row {n}" for n in range(2500)]
    table = pa.table({"n": range(2500), "Text": cells})
    streams = table.to_reader(700), pl.from_arrow(table).lazy()
    for stream in (*streams, Dataset(table, table.column_names), Dataset(table, None)):
        assert Corpus.from_table(stream, text="text").source.fingerprint() is None
        assert texts(stream) == cells


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_a_folder_is_read_as_pyarrow_reads_it(kind):
    years = ["1990", "a/b c", None] * 900
    table = pa.table({"year": years, "text": [f"w{n % 50} w{n % 7} x" for n in range(2700)]})
    ds.write_dataset(table, "_set", format=kind, partitioning=["year"], partitioning_flavor="hive")
    shutil.copytree("_set/year=1990", "_set/_temporary/0")
    Path("_set/_metadata").write_bytes(b"PAR1\x15")
    expected = ds.dataset("_set", format=kind, partitioning="hive").to_table()
    Path("_set/README.md").write_text("text\nnot a row")
    for path in ("_set", shutil.make_archive("set", "zip", "_set")):
        assert sorted(read(path, ["year", "text"])) == sorted(
            [row["year"] or "", row["text"]] for row in expected.to_pylist()
        )
    shards = Corpus.from_table("_set", text="text").source.split(9, "line")
    assert sum(len(batch[0]) for shard in shards for _, batch in shard.rows(999)) == 2700


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_member_of_an_archive_may_be_named(kind):
    Path("set/more").mkdir(parents=True)
    for name in ("a.csv", "a.csv2", "b.csv", "more/c.csv", "README"):
        Path("set", name).write_text(f"n,text\n1,{name} x\n")
    archive = shutil.make_archive("set", kind, "set")
    assert texts([f"{archive}/a.csv", f"{archive}/more"]) == ["a.csv x", "more/c.csv x"]
    assert count_all(f"{archive}/README")["1,README", "x"] == 1
    first, second = (Corpus.from_table(f"{archive}/{n}.csv", text="text").source for n in "ab")
    assert list(first.fingerprint()) != list(second.fingerprint())
    assert [list(shard.blocks(99)) for shard in first.split(2, "line")] == [list(first.blocks(99))]
    with pytest.raises(InputError, match=r"holds no c\.csv"):
        texts(f"{archive}/c.csv")


def test_other_files_beside_a_table_are_passed_over_aloud():
    Path("set").mkdir()
    Path("set/notes.txt").write_text("Made in 2020.\n")
    Path("set/logo.png").write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match=r"logo\.png"):
        texts("set")
    Path("set/t.csv").write_text("n,text\n1,a\n")
    with pytest.warns(FastGloveWarning, match="logo.png|notes.txt") as caught:
        assert texts("set") == ["a"]
    assert len(caught) == 2
    Path("set/u.csv").write_text("n,body\n1,a\n")
    with pytest.raises(InputError, match=r"u\.csv has no column"):
        texts("set")


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_parquet_pages_past_the_budget_are_refused_at_once(version):
    table = pa.table({"text": ["a"] * 2048 + [f"{n} " * 4000 for n in range(100, 400)]})
    options = {"data_page_version": version, "data_page_size": 1 << 16, "row_group_size": 2048}
    pq.write_table(table, "large.parquet", **options)
    with pytest.raises(ResourceError, match=r"pages of large.parquet needs about \d+"):
        next(batches("large.parquet", "8MB"))
    pq.write_table(table, "small.parquet", write_batch_size=1, use_dictionary=False, **options)
    assert max(batch[0].nbytes for _, batch in batches("small.parquet", "8MB")) < 1 << 17


def test_repeated_texts_are_unpacked_a_few_at_a_time():
    cells = [*["b " * 9999] * 500, *map(str, range(100))]
    pq.write_table(plain := pa.table({"text": cells}), "t.parquet")
    pq.write_table(plain, "d.parquet", use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY")
    coded = pa.table({"text": pa.array(cells).dictionary_encode()})
    for table in ("t.parquet", "d.parquet", coded):
        columns = [batch[0].cast(pa.string()) for _, batch in batches(table, "8MB")]
        assert pa.concat_arrays(columns).to_pylist() == cells
        assert max(column.nbytes for column in columns) < 1 << 20


def test_short_texts_in_large_delta_pages_are_gathered():
    cells = [f"{n} " * 20 for n in range(4000)]
    options = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    pq.write_table(pa.table({"text": cells}), "t.parquet", **options)
    columns = [batch[0] for _, batch in batches("t.parquet", "8MB")]
    assert pa.concat_arrays(columns).to_pylist() == cells
    assert len(columns) < len(cells) / 4


def test_compressed_parquet_is_unpacked_in_workdir(monkeypatch):
    pq.write_table(pa.table({"text": ["a b"]}), "t")
    Path("t.parquet.gz").write_bytes(gzip.compress(Path("t").read_bytes()))
    monkeypatch.setattr(tempfile, "tempdir", "no such folder")
    assert count_all(Corpus.from_table("t.parquet.gz", text="text"), workdir=".")["a", "b"] == 1


@pytest.mark.parametrize(
    ("name", "start", "message"),
    [("t.csv", 'n,text\n1,"a\n', "row 2.*quoting"), ("t.jsonl", '{"text": "a\n', "line 1")],
)
def test_an_unclosed_quote_is_refused_within_the_budget(name, start, message):
    Path(name).write_text(start + "2,more words\n" * 200_000)
    with pytest.raises(ResourceError, match=message):
        fastglove.count(Corpus.from_table(name, text="text"), memory="8MB")


def test_threads_share_the_room_for_rows_only_while_each_has_enough():
    for name in "abcd":
        Path(f"{name}.csv").write_text("n,text\n1,a\n")
    source = Corpus.from_table(sorted(Path().glob("*.csv")), text="text").source
    shards = source.within(Resources.resolve(8, "1GB")).split(4, "line")
    assert {shard.room.size for shard in shards} == {100_000_000}
    assert source.within(Resources.resolve(8, "100MB")).split(4, "line") is None


def test_the_room_for_rows_comes_off_the_reading_budget(monkeypatch):
    Path("t.csv").write_text("n,text\n1,a b\n")
    budgets, plan = [], MemoryPlan.reading
    monkeypatch.setattr(
        MemoryPlan, "reading", lambda m: budgets.append(m.resources.memory) or plan(m)
    )
    fastglove.count_words(Corpus.from_table("t.csv", text="text"), memory="100MB")
    assert budgets == [60_000_000]


def test_a_table_is_unpacked_within_the_budget():
    wide = [{"id": lzma.FILTER_LZMA2, "dict_size": 1 << 25, "mf": lzma.MF_HC3}]
    Path("rows").write_bytes(lzma.compress(b"n,text\n1,a\n", filters=wide))
    with pytest.raises(ResourceError, match="rows"):
        next(batches("rows", "8MB"))
