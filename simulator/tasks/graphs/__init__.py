"""Whole snapshots, drawn for each window and compared with the real one."""
