"""The root of every error that is the user's to fix."""

import re

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """With the characters that would command a terminal spelt out. Newlines and tabs stay."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


class DriftsimError(Exception):
    """Bad input or settings. The command line prints the message alone, with no traceback."""

    def __str__(self) -> str:
        return printable(super().__str__()).replace("\n", "\\n")
