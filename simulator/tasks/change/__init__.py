"""Whether the stream itself has changed, when, and for whom."""
