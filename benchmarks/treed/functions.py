"""Test functions. Each takes (n, d) points and gives the truth, without noise."""

import numpy as np


def _waves(x: np.ndarray) -> np.ndarray:
    return np.sin(np.pi * x / 5) + np.cos(4 * np.pi * x / 5) / 5


def sin1d(X: np.ndarray) -> np.ndarray:
    return np.where(X[:, 0] < 10, _waves(X[:, 0]), X[:, 0] / 10 - 1)


def sin1d_flat(X: np.ndarray) -> np.ndarray:
    """The adaptive sampling demonstration of Gramacy and Lee's slides."""
    return np.where(X[:, 0] < 10, _waves(X[:, 0]), 0.0)


def exp2d(X: np.ndarray) -> np.ndarray:
    return X[:, 0] * np.exp(-(X**2).sum(axis=1))


def friedman(X: np.ndarray) -> np.ndarray:
    return 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]


def nonstat3d(X: np.ndarray) -> np.ndarray:
    a, b, c = X.T
    right = np.where(b < 0.5, 1 + 0.5 * (a - c), 0.5 * (np.sin(3 * (a + c)) - b))
    return np.where(a < 0.4, np.sin(12 * a) * np.cos(8 * b) + 0.3 * c, right)


BOOSTER_BOUNDS = np.array([[0.0, 6.0], [-5.0, 30.0], [0.0, 4.0]])  # Mach, angle of attack, side slip
BOOSTER_OUTPUTS = ("lift", "drag", "pitch", "side force", "yaw", "roll")


def booster(X: np.ndarray) -> np.ndarray:
    """(n, 6). A made-up stand-in for the slides' rocket booster, whose data may not be redistributed.

    It is no flow simulation. It only shares the shape: a sharp ridge at Mach 1, steep on the subsonic
    side and with a slower fall beyond, and smooth everywhere else.
    """
    mach, attack, slip = X[:, 0], np.radians(X[:, 1]), X[:, 2] / 4
    ridge = np.exp(-np.abs(mach - 1) / np.where(mach < 1, 0.12, 0.35))
    fade = 1 / (1 + 0.25 * mach)
    lift = np.sin(2 * attack) * (fade + 0.7 * ridge) + 0.05 * ridge
    drag = 0.1 + 0.25 * ridge + 0.12 * (mach >= 1) * fade + np.sin(attack) ** 2 * (1.5 * fade + ridge)
    pitch = -0.3 * attack * fade - 0.15 * ridge * np.cos(4 * attack) + 0.01 * slip
    side = -slip * (0.1 * fade + 0.08 * ridge * (1 + attack))
    yaw = slip * (0.03 * np.cos(3 * attack) * fade - 0.04 * ridge)
    roll = slip * np.sin(5 * attack) * (0.01 * fade + 0.02 * ridge)
    return np.column_stack([lift, drag, pitch, side, yaw, roll])
