"""Text tables as people save them: the encoding, the separator and where the table starts."""

import codecs
import csv
from collections.abc import Callable, Iterable
from dataclasses import dataclass

SEPARATORS = (",", ";", "\t", "|", " ")


@dataclass(frozen=True)
class Row:
    index: int  # among the lines, from 0
    separator: str  # " " stands for any run of blanks
    cells: list[str]


def encoding_of(start: bytes) -> str:
    return "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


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
