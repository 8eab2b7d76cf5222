"""The loop over tasks, and the Deployment that joins it to a windower, a journal and sinks."""
