"""The largest input that is accepted. Each limit is far above the field's usual data sets."""

MAX_BYTES = 8 * 2**30
"""A file's size after decompression."""

MAX_EXPANSION = 200
FREE_EXPANSION = 2**27
"""Past this many bytes, an archive may grow at most MAX_EXPANSION-fold. Edge lists grow 3 to 20-fold."""

MAX_NODES = 20_000_000

MAX_SNAPSHOTS = 100_000
"""Windows that hold events."""

MAX_WINDOWS = 2_000_000
"""Windows from the first event to the last, empty ones included."""
