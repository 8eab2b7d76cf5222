"""Streams whose conditional variance is known."""
