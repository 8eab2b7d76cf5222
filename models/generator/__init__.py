"""The masked flow-matching generator, its samplers, and the protocols that any generator follows."""
