"""Link prediction and node classification in a replay: training, scoring and the summary."""
