"""Analogy and word-pair files, as they circulate."""

import csv
import re
from collections import Counter
from typing import NamedTuple

from fastglove._io.decoding import read_lines
from fastglove._io.inputs import display_name
from fastglove._runtime.errors import InputError
from fastglove._runtime.resources import StrPath

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_NO_NUMBER = re.compile(r"nan|n/?a|null|-?inf(inity)?|\W*\d.*|#.*", re.IGNORECASE)
_HEADING = re.compile(r"[a-d]|[a-z_ ]*\d|word\W?\w+|[ab][*']|target|expected|answer", re.IGNORECASE)
_EMPTY_ROW = re.compile(r'(\s*"?\d+"?\s*[\t,;|])?[\s,;|"]*')  # perhaps with its index
_SECTION = re.compile("section|category|type|relation", re.IGNORECASE)


class Question(NamedTuple):
    section: str
    words: tuple[str, ...]  # a is to b as c is to d


class Pair(NamedTuple):
    first: str
    second: str
    rating: float


def read_evaluation_file(path: StrPath, encoding: str) -> tuple[list[Question], list[Pair]]:
    """One of the two lists is empty. Which kind a file is follows from most of its lines."""
    name = display_name(path)
    numbered = enumerate(read_lines(path, encoding), 1)
    lines = {
        n: line for n, line in numbered if not _EMPTY_ROW.fullmatch(line) and not _is_comment(line)
    }
    rows = _split({n: line for n, line in lines.items() if not line.lstrip().startswith(":")})
    columns = Counter(filter(None, map(_pair_columns, rows.values())))
    if columns and 3 * columns.total() >= sum(len(row) > 2 for row in rows.values()):
        return [], _pairs(lines, rows, columns.most_common(1)[0][0], name)
    if questions := _tabled_questions(lines, rows, name):
        return questions, []
    if rows and 2 * sum(len(row) == 4 for row in rows.values()) >= len(rows):
        return _questions(lines, rows, name), []
    raise InputError(
        f"{name} holds neither analogies (four words a line) nor pairs (two words and a rating)"
    )


def _is_comment(line: str) -> bool:
    return re.match(r'[\s"]*#(\s|#|$)', line) is not None


def _split(lines: dict[int, str]) -> dict[int, list[str]]:
    """Fields, at the first delimiter that most lines have twice, or else at white space."""
    for delimiter in "\t;|,":
        if 2 * sum(line.count(delimiter) >= 2 for line in lines.values()) > len(lines):
            break
    else:
        return {number: line.split() for number, line in lines.items()}
    rows = {}
    for number, line in lines.items():
        parsed = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
        fields = parsed if len(parsed) > 2 else line.split(delimiter if delimiter in line else None)
        rows[number] = [field.strip() for field in fields]
        while rows[number] and not rows[number][-1]:
            rows[number].pop()
    return rows


def _pair_columns(row: list[str]) -> tuple[int, int, int] | None:
    """The first two words, and the first number after them or else a fraction before them."""
    words = [n for n, field in enumerate(row) if field and not _NUMBER.fullmatch(field)][:2]
    if len(words) < 2:
        return None
    numbers = [n for n, field in enumerate(row) if _NUMBER.fullmatch(field)]
    ratings = [n for n in numbers if n > words[1]] or [n for n in numbers if not row[n].isdigit()]
    return (words[0], words[1], ratings[0]) if ratings else None


def _pairs(
    lines: dict[int, str], rows: dict[int, list[str]], columns: tuple[int, int, int], name: str
) -> list[Pair]:
    """Titles may come first, and then one row of headings. Any other odd row is an error."""
    pairs: list[Pair] = []
    headings: list[str] | None = None
    for number, row in rows.items():
        first, second, rating = (row[n] if n < len(row) else "" for n in columns)
        if first and second and _NUMBER.fullmatch(rating):
            spare = row[columns[2] + 1 :] if len(row) > len(headings or ()) else []
            split = f"{rating},{spare[0]}" if spare and (rating + spare[0]).isdigit() else None
            if split and split in lines[number]:
                raise InputError(
                    f"{name}, line {number}: {split} could be one rating or two fields; "
                    "write decimals with a point, or give every column a heading"
                )
            pairs.append(Pair(first, second, float(rating.replace(",", "."))))
        elif row == headings or row[0].startswith("#"):
            continue
        elif (
            pairs
            or (headings and len(row) <= len(headings))
            or _NO_NUMBER.fullmatch(rating)
            or (first and second and not rating and lines[number][-1] in "\t;|,")
        ):
            raise InputError(f"{name}, line {number}: expected two words and a rating")
        elif rating and len(row) == len(next(reversed(rows.values()))):
            headings = row
    return pairs


def _tabled_questions(
    lines: dict[int, str], rows: dict[int, list[str]], name: str
) -> list[Question]:
    """Analogies under a row of headings, perhaps with a column of indexes and one of sections."""
    if len(rows) < 2 or len(rows) < len(lines):
        return []
    (first, headings), *body = rows.items()
    has_index = all(row[0].isdigit() for _, row in body)
    width = len(headings) - has_index
    is_heading = sum(bool(_HEADING.fullmatch(field)) for field in headings) >= 4
    is_table = width == 5 or (width == 4 and (has_index or is_heading))
    if not is_table or headings == lines[first].split():
        return []
    if not is_heading and (headings[0].isdigit() if has_index else _has_section_of(headings, body)):
        body.insert(0, (first, headings))
    for number, row in body:
        if len(row) != len(headings):
            raise InputError(f"{name}, line {number}: expected {len(headings)} fields")
    columns = list(zip(*(row[has_index:] for _, row in body), strict=True))
    sections = ("",) * len(body)
    if width == 5:  # the section stands first or last, and changes the least
        changes_less = len(set(columns[-1])) < len(set(columns[0]))
        is_last = changes_less or _SECTION.fullmatch(headings[-1])
        sections = columns.pop(-1 if is_last else 0)
    return list(map(Question, sections, zip(*columns, strict=True), strict=True))


def _has_section_of(row: list[str], body: list[tuple[int, list[str]]]) -> bool:
    following = body[0][1]
    return row[0] == following[0] or row[-1] == following[-1]


def _questions(lines: dict[int, str], rows: dict[int, list[str]], name: str) -> list[Question]:
    questions: list[Question] = []
    section = ""
    for number, line in lines.items():
        if number not in rows:
            section = line.strip(" \t:,;")
        elif len(rows[number]) == 4:
            questions.append(Question(section, tuple(rows[number])))
        elif (questions or section) and not line.startswith("#"):
            raise InputError(f"{name}, line {number}: expected four words")
    return questions
