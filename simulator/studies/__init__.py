"""Both papers' experiments, on any data set."""
