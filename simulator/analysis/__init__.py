"""What the figures mean: errors, the bound, rankings, change and the verdict."""
