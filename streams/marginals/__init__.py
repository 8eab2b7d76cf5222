"""Statistics of a stream's per-slot marginals, each kept in constant time and memory a window."""
