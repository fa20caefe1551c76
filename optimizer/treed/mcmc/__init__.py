"""The reversible-jump sampler, in Numba. Inputs lie in the unit cube; y has mean 0 and range 1.

Numba renews a cached function only when that function's own file changes. After editing a file here,
delete this folder's `__pycache__`.
"""
