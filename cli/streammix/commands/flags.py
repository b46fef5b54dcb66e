"""Gives argparse the flags of a table."""

import argparse
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from streammix import units
from streammix.questions.flags import Flag, spelled

T = TypeVar("T")


def typed(parse: Callable[[str], T]) -> Callable[[str], T]:
    """An argparse type that keeps the parser's own message."""

    def convert(text: str) -> T:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from error

    return convert


seconds = typed(units.parse_seconds)


def add(parser: argparse.ArgumentParser, flags: Sequence[Flag]) -> None:
    """A flag that is not given is None."""
    titles = dict.fromkeys(flag.group for flag in flags)
    groups = {title: parser.add_argument_group(title) if title else parser for title in titles}
    for flag in flags:
        how: dict[str, Any] = {"action": "store_true"}
        if flag.has_opposite:
            how = {"action": argparse.BooleanOptionalAction}
        elif flag.metavar:
            how = {"action": "append" if flag.repeats else "store", "metavar": flag.metavar}
            how["type"] = flag.parse if flag.parse in (int, float) else typed(flag.parse)
        help_ = flag.help.replace("%", "%%")
        groups[flag.group].add_argument(spelled(flag.name), default=None, help=help_, **how)
