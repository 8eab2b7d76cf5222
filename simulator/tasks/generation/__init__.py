"""The generator and its correctors, scored on each window's tokens."""
