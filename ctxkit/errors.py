"""The errors that a user can act on."""


class KitError(Exception):
    """Something went wrong that the message explains in full; the command prints it with no traceback."""

    exit_status = 1


class BadInput(KitError):
    """A parameter, file or folder cannot be used. The message names it and the cause."""

    exit_status = 2
