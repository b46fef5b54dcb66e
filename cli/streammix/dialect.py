"""Text tables as people save them: the separator, where the table starts, the decimal mark.

A point is the decimal mark. So is a comma, where commas do not separate the fields. A number that
could as well have a thousands separator, such as 1,500, is refused. The engine has the same rule.
"""

import csv
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

SEPARATORS = (",", ";", "\t", "|", " ")
AMBIGUOUS = r"^[1-9]\d{0,2},\d{3}$"


@dataclass(frozen=True)
class Row:
    index: int  # among the lines, from 0
    separator: str  # " " stands for any run of blanks
    cells: list[str]


def split(line: str, separator: str) -> list[str]:
    """A line's cells, without quotes, blanks around them or empty cells at the end."""
    if separator == " ":
        return line.split()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def find_row(lines: Iterable[str], accept: Callable[[list[str]], object]) -> Row | None:
    """The first line whose cells, under one of the separators, are accepted."""
    for index, line in enumerate(lines):
        for separator in SEPARATORS:
            cells = split(line, separator)
            if cells and accept(cells):
                return Row(index, separator, cells)
    return None


def number(cell: str, separator: str) -> float:
    """Raises a ValueError whose text can follow the cell's."""
    # Where semicolons separate the fields, spreadsheets group thousands with points.
    if not re.match(AMBIGUOUS, cell.replace(".", ",") if separator == ";" else cell):
        with suppress(ValueError):
            return float(cell if separator == "," else cell.replace(",", "."))
    raise ValueError(why_no_number(cell))


def why_no_number(cell: str) -> str:
    if re.match(AMBIGUOUS, cell.replace(".", ",")):
        whole, rest = re.split("[.,]", cell)
        return f"may have decimals or a thousands separator; write {whole}.{rest}0 or {whole}{rest}"
    if re.fullmatch(r"\d{1,3}([.,'\s]\d{3})+([.,]\d+)?", cell):
        return "seems to have a thousands separator; write it without"
    if re.fullmatch(r"\d+,\d+", cell):
        return "has a decimal comma, though commas separate the fields; write a point"
    return "is not a number"
