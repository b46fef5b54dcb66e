"""Failures that end a command with a message and an exit status."""


class Failure(Exception):
    status = 1


class RunFailed(Failure):
    """The input was good, but the work could not be done."""


class BadInput(Failure):
    """The message names the thing, the cause and the way out."""

    status = 2
