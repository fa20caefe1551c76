"""Test functions and rivals for the treed GP's benchmarks."""
