"""CSV and TSV as they circulate: the layout is found from the file alone, or it is refused."""

import csv
import random
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import fastglove
from fastglove import Corpus, InputError, SettingError
from fastglove._native.delimited import split_cells
from fastglove.text.tables.layout import Given
from fastglove.text.tables.table import Table
from tests.helpers import assert_same_counts, count_all, run

PIECES = [*("tea", "milk", "text", "é", "7", "1,5", "a b") * 4, " ", " ", ", ", "; ", "|", "::"]
PIECES += ['"', '"so"', '5"', "\\", "'", "\0", "\t", "\n"]
FAR = 9000  # rows, which pass the text that is judged at once


def read(name, wanted, size=1 << 20, **given):
    table = Table(name, wanted, Given(**given), "utf-8", "strict")
    batches = ([column.to_pylist() for column in batch] for _, batch in table.rows(size))
    return [list(row) for batch in batches for row in zip(*batch, strict=True)]


def texts(content, name="t.csv", size=1 << 20, **given):
    Path(name).write_bytes(content.encode())
    return [text for (text,) in read(name, ["text"], size, **given)]


def random_table(choices):
    """The name of a file that one of four writers made, its headings and its rows."""
    writer = choices.choice(["csv", "pandas", "polars", "plain"])
    delimiter = "\t" if writer == "plain" else choices.choice(",,;\t|")
    pieces = choices.sample(PIECES[: -2 if writer == "plain" else None], choices.randint(3, 20))
    headings = choices.sample(["id", "text", "full name", "Année", "n"], choices.randint(1, 5))
    rows = [
        ["".join(choices.choices(pieces, k=choices.randint(0, 6))) for _ in headings]
        for _ in range(choices.randint(1, 40))
    ]
    rows = [row for row in rows if any(row)] or [["a"] * len(headings)]
    name, always = "t.tsv" if delimiter == "\t" else "t.csv", choices.random() < 0.2
    quoting = csv.QUOTE_ALL if always else csv.QUOTE_MINIMAL
    if writer == "csv":
        with open(name, "w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([headings, *rows])
    elif writer == "pandas":
        frame = pd.DataFrame(rows, columns=headings)
        frame.to_csv(name, sep=delimiter, quoting=quoting, index=choices.random() < 0.5)
    elif writer == "polars":
        frame = pl.DataFrame(rows, headings, orient="row")
        frame.write_csv(name, separator=delimiter, quote_style="always" if always else "necessary")
    else:
        Path(name).write_bytes("".join("\t".join(r) + "\n" for r in [headings, *rows]).encode())
    return name, headings, rows


def test_random_tables_are_read_cell_for_cell_or_refused():
    choices, tables, refused = random.Random(0), 500, 0
    for _ in range(tables):
        name, headings, rows = random_table(choices)
        try:
            found = read(name, headings, choices.choice([50, 1 << 20]))
        except InputError as error:
            refused += 1
            assert any(option in str(error) for option in ("quoting", "delimiter"))  # noqa: PT017
        else:
            assert found == rows, Path(name).read_bytes()
    assert refused < tables / 100


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('id\ttext\tn\n1\t"come in\t2\n2\train\t3\n3\tgo"\t4\n', ['"come in', "rain", 'go"']),
        ('id\ttext\n1\t"come in\n2\tgo\n', ['"come in', "go"]),
        ('id|text\n1|"come in\n2|go"\n', ['"come in', 'go"']),
        ('id\ttext\n1\t"b\n2\tsay "c"\n', ['"b', 'say "c"']),
        ('id\ttext\n1\t"Heroes"\n2\tLost\n', ['"Heroes"', "Lost"]),
        ('id\ttext\n1\t"a ""b"""\n2\t5" disk\n', ['"a ""b"""', '5" disk']),
        ('text|n\n"a|"|\nb|1\n', ["a|", "b"]),
        ('text\tn\tm\n"a,\tb"\t1\n', ['"a,']),
        ('id\ttext\n1\t"a\nb"\n2\tc\n', ["a\nb", "c"]),
        ('id\ttext\n1\t"a ""b"""\n2\tc\n', ['a "b"', "c"]),
        ('id\ttext\n1\t"as Excel, too"\n2\tc\n', ["as Excel, too", "c"]),
        ('id\ttext\n"1"\t"a"\n"2"\t"c"\n', ["a", "c"]),
        ('"id"\t"text"\n1\t"a"\n2\tc\n', ["a", "c"]),
        ('id\ttext\n"1"\t"a \\"b\\""\n', ['a "b"']),
        ('id,text\n1,"say \\"a, b\\" \\\\"\n2,c\\d\n', ['say "a, b" \\', "c\\d"]),
        ('id,text\n1,"C:\\"\n2,"a\\""b"\n', ["C:\\", 'a\\"b']),
        ('id,text\n1,"Hi" she said\n2,5" disk\n3, "a, b" \n', ['"Hi" she said', '5" disk', "a, b"]),
        ("id,type,text\n1,text,a\n", ["a"]),
        ("Text,,\nid,date,text\n1,2,a\n", ["a"]),
        ("Text\n\nSource:,us,,,\nid,date,text,n,m\n1,2,a,3,4\n", ["a"]),
        ("Sales, by month\nid;text\n1;a\n", ["a"]),
        ("Sales, by month\nid,text,n\n1,a,2\n", ["a"]),
        ("# made on Monday, at noon, by us\nid,text\n1,a\n", ["a"]),
        ("Text\nid,text\n1,a\n2,b\nTotal\n", ["a", "b", None]),
        (",text\n0,a\n", ["a"]),
        ("id,text,\n1,a,b\n2,c,d\n", ["a", "c"]),
        ("id,text,tags\n1,a\n2\n3,b,c\n", ["a", None, "b"]),
        ("id,text\n1,a,\n2,b\n", ["a", "b"]),
        ("id::text\n1::a|b, c: d\n", ["a|b, c: d"]),
        ("text;price\na;1,5\n", ["a"]),
        ("text\ntea, with milk\ncoffee, black\n", ["tea, with milk", "coffee, black"]),
        ("sep=,\ntext\na;b\nc;d\n", ["a;b", "c;d"]),
        ("id,text\n1,a\0b\n2,c", ["a\0b", "c"]),
        ("".join(f"c{n}," for n in range(12_000)) + "text\n" + "0," * 12_000 + "a\n", ["a"]),
    ],
    ids=lambda value: ascii(value)[:50],
)
def test_ordinary_files_need_no_option(content, expected):
    assert texts(content) == expected


@pytest.mark.parametrize("size", [1000, 1 << 20])
@pytest.mark.parametrize(
    ("first", "last", "expected"),
    [
        ("id\ttext\n0\tz\n", '1\t"in\n2\tout"\n', ["z", '"in', 'out"']),
        ("id\ttext\n0\tz\n", '1\t"in\nout"\n', ["z", "in\nout"]),
        ('id\ttext\n0\t"z"\n', '1\t"in\nout"\n', ['"z"', "in\nout"]),
        ('id,text\n0,"y, z"\n', '1,"a \\"b\\", c"\n', ["y, z", 'a "b", c']),
    ],
)
def test_quoting_is_judged_wherever_it_first_matters(first, last, expected, size):
    found = texts(first + f"1{first[2]}one more row\n" * FAR + last, size=size)
    assert found == [expected[0], *["one more row"] * FAR, *expected[1:]]


@pytest.mark.parametrize(
    ("content", "message", "given", "expected"),
    [
        ("id,type,body\n1,text,good\n", "no column 'text'", {"columns": ["a", "b", "text"]}, None),
        ("1\ta\n2\tb\n", "set columns", {"columns": ["id", "text"]}, ["a", "b"]),
        ("1::a|b\n2::c\n", "set columns", {"columns": ["id", "text"]}, ["a|b", "c"]),
        ("a, b\nc\n", "set columns", {"columns": ["text"]}, ["a, b", "c"]),
        ("us,2020\nid,text\n1,a\n", "set columns", {"columns": ["id", "text"]}, ["a"]),
        ("n,text\n1,a,b\n2,c\n", "row 2.*columns", {"columns": ["n", "text", "x"]}, ["a", "c"]),
        ("id text\n1 a\n", "delimiter", {"delimiter": " "}, ["a"]),
        ("a,b;text\n1,5;c\n", "set delimiter", {"delimiter": ";"}, ["c"]),
        ('n,text\n1,"a\n2,b"\n', "set quoting", {"quoting": "none"}, ['"a', 'b"']),
        ('n,text\n1,"a\n2,b"\n', "set quoting", {"quoting": "double"}, ["a\n2,b"]),
        ('n\ttext\n1\t"a\nb"\n2\t5"\n', "set quoting", {"quoting": "double"}, ["a\nb", '5"']),
        ('n\ttext\n1\t"a\nb"\n2\t"c\n', "set quoting", {"quoting": "none"}, ['"a', None, '"c']),
        ('n,text,m\n1,"a,2\n', "set quoting", {"quoting": "none"}, ['"a']),
        ('text,n\n"a,1"b\n', "row 2.*quoting", {"quoting": "none"}, ['"a']),
        ("n,text\n1,a\\,b\n2,c\n", "quoting", {"quoting": "backslash"}, ["a,b", "c"]),
        ("n,text,m\n1,a,\n2,b,c,\n", "row 3: 4 cells", {"columns": ["n", "text", "m", "x"]}, None),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(content, message, given, expected):
    with pytest.raises(InputError, match=message):
        texts(content)
    assert texts(content, **given) == expected or expected is None


def test_columns_that_do_not_fit_are_refused():
    with pytest.raises(InputError, match=r"no row of 3 cells.*delimiter"):
        texts("1 a b\n", columns=["n", "text", "m"])
    with pytest.raises(InputError, match="row 1: 3 cells under 2"):
        texts("1,a,b\n", columns=["n", "text"])


@pytest.mark.parametrize(
    "given", [{"quoting": "single"}, {"delimiter": '"'}, {"delimiter": ""}, {"columns": []}]
)
def test_options_are_checked(given):
    with pytest.raises(SettingError, match=next(iter(given))):
        Corpus.from_table("t.csv", text="text", **given)


def test_any_bytes_are_split_within_their_bounds():
    choices = random.Random(0)
    for _ in range(3000):
        text = bytes(choices.choices(b'a "\\,:\n', k=choices.randint(0, 12)))
        way = choices.choice([b",", b"::", b" ", b"\\"]), choices.choice(["double", "backslash"])
        data, offsets, *_, length, _ = split_cells(text, *way, 99)
        assert offsets[-1] == len(data) <= length <= len(text)
        assert split_cells(text[:length], *way, 99)[1].tolist() == offsets.tolist()


@pytest.mark.parametrize(
    "other",
    [{"errors": "replace"}, {"missing": ["x"]}, {"quoting": "none"}, {"delimiter": ","}],
)
def test_a_checkpoint_knows_how_its_table_was_read(other):
    Path("t.csv").write_text("n,text\n" + "1,x y z\n" * 9)
    trainer = fastglove.Trainer(dim=2, epochs=1)
    trainer.fit(Corpus.from_table("t.csv", text="text"), checkpoint="run")
    with pytest.raises(SettingError, match="was made with"):
        trainer.fit(Corpus.from_table("t.csv", text="text", **other), checkpoint="run")


def test_the_options_on_the_command_line():
    Path("r.dat").write_text('1::mon::"a\n1::mon::b\n1::tue::c\n1::tue::b\n?::tue::d\n')
    layout = "--columns", "user,day,film", "--delimiter", "::", "--quoting", "none"
    events = "--group", "user", "--group", "day", "--item", "film", "--missing", "?"
    run("count", "r.dat", *layout, *events, "--min-count", 1, "-o", "counts")
    expected = count_all([['"a', "b"], ["c", "b"]], window="document")
    assert_same_counts(fastglove.Cooccurrences.load("counts"), expected)
