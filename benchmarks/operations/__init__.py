"""Labs of real processes, and the faults that the benchmarks and system tests put them through."""
