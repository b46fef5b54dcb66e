"""Failures that end a command with a message and an exit status."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

# Trouble of the machine, which other input would not mend.
_OF_THE_MACHINE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.ENOMEM)


class Failure(Exception):
    status = 1


class RunFailed(Failure):
    """The input was good, but the work could not be done."""


class BadInput(Failure):
    """The message names the thing, the cause and the way out."""

    status = 2


@contextmanager
def refusing(place: str) -> Iterator[None]:
    """Makes bad input of a ValueError in the block. `place` is such as "--client"."""
    try:
        yield
    except ValueError as error:
        raise BadInput(f"{place}: {error}") from error


def cannot(what: str, error: OSError) -> Failure:
    """`what` is such as "write PATH"."""
    kind = RunFailed if error.errno in _OF_THE_MACHINE else BadInput
    return kind(f"cannot {what}: {error.strerror}")


class UnknownFormat(BadInput):
    """A file is none of the traces that can be read."""
