"""Node classifiers, scored on each window's new nodes."""
