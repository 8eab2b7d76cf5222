"""Loading plug-ins, guarding against their faults, and running correctors side by side."""
