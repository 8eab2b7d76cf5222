"""What is deployed and scored in each window. The engine knows none of these by name."""
