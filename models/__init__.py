"""The deployed models: the masked flow-matching generator and LEMD."""
