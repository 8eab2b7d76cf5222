"""LEMD: latent environment extrapolation and message disentanglement, for links and node classes."""
