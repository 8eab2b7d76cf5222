"""Link predictors and their correctors, scored on each window's edges."""
