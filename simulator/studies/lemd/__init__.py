"""The experiments of the second paper, on LEMD."""
