"""Snapshots to tokens: one fixed-length bit vector for the ego-network of each centre."""
