"""Has the stream changed, when, in what, and for whom? Nothing here needs a model."""
