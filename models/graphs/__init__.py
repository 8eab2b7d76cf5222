"""Whole snapshots: their expected shape, the pairs that may be in them, and the draw that joins the two."""
