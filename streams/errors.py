"""The root of every error that is the user's to fix."""


class DriftsimError(Exception):
    """Bad input or settings. The command line prints the message alone, with no traceback."""
