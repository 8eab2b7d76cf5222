"""The replay engine and everything that reads its results."""
