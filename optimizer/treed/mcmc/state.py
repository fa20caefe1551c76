"""What the compiled functions pass to each other."""

from typing import NamedTuple

import numpy as np
from numba import njit

# Python wrappers are a large part of the compile time, so only entry points get one.
entry_point = njit(cache=True, nogil=True, error_model="numpy")
compiled = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
# Numba optimises a function anew within each of its callers, so those in the middle are best pasted in.
inlined = njit(inline="always")
vectorised = njit(
    error_model="numpy",
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
    fastmath={"reassoc", "contract", "nnan", "nsz"},
)

LEAF = -1

NODE = np.dtype(
    [
        ("column", np.int64),  # the input that is split, or LEAF
        ("cut", np.float64),  # rows at or below it go left
        ("parent", np.int64),
        ("end", np.int64),  # one past the last node of this subtree
        ("depth", np.int64),
        ("rows", np.int64),
        ("level", np.float64),  # the value that all its rows share in the parent's input, or NaN
        # The rest belongs to leaves.
        ("log_det", np.float64),  # of the correlation matrix K
        ("sigma2", np.float64),
        ("tau2", np.float64),
        ("tau_offset", np.float64),  # see evidence.py
        ("score", np.float64),
    ]
)


class Tree(NamedTuple):
    """Nodes are in preorder: the left child of i is i + 1, and its right child is where that one ends."""

    nodes: np.ndarray  # (nodes,) of NODE
    kernel: np.ndarray  # (nodes, d + 1): each input's range (inf if it is only linear), then the nugget
    gram: np.ndarray  # (nodes, d + 2, d + 2): [F y]' K⁻¹ [F y], all that the mean's parameters need
    leaf_of: np.ndarray  # (n,)


class Shared(NamedTuple):
    """The top of the hierarchy, which all leaves have in common."""

    beta0: np.ndarray  # (d + 1,)
    w_inverse: np.ndarray  # (d + 1, d + 1)
    w_inverse_log_det: float
    sigma_scale: float  # q of σ² ~ IG(α/2, q/2)
    tau_scale: float


class Prior(NamedTuple):
    split_a: float  # a node at depth q splits with probability a (1 + q)^-b
    split_b: float
    min_leaf: int
    power: float
    linear_floor: float  # an input leaves the kernel with probability floor + rise * sigmoid(range)
    linear_rise: float
    linear_mass: float  # that probability, averaged over the prior of the range


class Data(NamedTuple):
    x: np.ndarray  # (d, n)
    y: np.ndarray  # (n,)
    order: np.ndarray  # (d, n): the rows, sorted by each input
    binary: np.ndarray  # (d,): which inputs have only two values
    guides: np.ndarray  # (2, n): series whose change points suggest splits
    likelihood: bool  # False ignores y, so that the sampler must return the prior
