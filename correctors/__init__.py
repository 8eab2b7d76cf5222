"""Online correctors."""
