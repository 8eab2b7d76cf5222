"""Progress bars that do not flood a log."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress_bar(items: Iterable[Any] | None, name: str, total: int | None, shown: bool) -> tqdm:
    """It is redrawn often on a terminal, and every ten seconds elsewhere."""
    pause = 0.1 if sys.stderr.isatty() else 10
    # The command line spells out control characters, and a bar needs its own.
    file = getattr(sys.stderr, "unfiltered", sys.stderr)
    return tqdm(items, name, total, leave=False, file=file, mininterval=pause, disable=not shown)
