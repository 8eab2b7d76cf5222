"""LEMD as its paper describes it: every input reaches a prediction through two hops of gated messages."""
