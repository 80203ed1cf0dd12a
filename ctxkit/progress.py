"""Talk to the person at the terminal. All of it goes to stderr."""

import sys

_CLEAR_LINE = "\r\033[K"


def show(status: str) -> None:
    """A passing status, which the next message replaces. Only a terminal gets it."""
    if sys.stderr.isatty():
        print(_CLEAR_LINE + status, end="", file=sys.stderr, flush=True)


def say(message: str) -> None:
    show("")
    print(printable(message), file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """Names come from logs, so they must not be able to steer the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)
