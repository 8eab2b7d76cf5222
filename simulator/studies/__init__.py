"""The first paper's experiments, on any data set."""
