"""The reversible-jump sampler, in Numba. Inputs lie in the unit cube; y has mean 0 and range 1."""
