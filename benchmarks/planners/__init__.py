"""The rivals of the `flow` planner, and what its benchmarks share."""
