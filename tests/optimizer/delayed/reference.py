"""The thesis written out with loops and a dense solve, sharing no code with the package."""

from itertools import product

import numpy as np


def window_row(contexts, actions, end, window, edges):
    contexts = np.asarray(contexts, dtype=float).reshape(len(actions), -1)
    context_part, action_part = [], []
    for step in range(end - window + 1, end + 1):
        padding = step < 0 and edges == "padded"
        context_part.extend(0 * contexts[0] if padding else contexts[step % len(actions)])
        action_part.append(0 if padding else actions[step % len(actions)])
    return context_part + action_part


def window_ends(steps, window, edges):
    return range(window - 1 if edges == "valid" else 0, steps)


def window_rows(contexts, actions, window, edges):
    return [
        window_row(contexts, actions, end, window, edges) for end in window_ends(len(actions), window, edges)
    ]


def ucb(X, y, queries, lengthscale=2.0, noise=0.01, exploration=1.0):
    y, queries = np.array(y, dtype=float), np.array(queries, dtype=float)
    X = np.array(X, dtype=float)[~np.isnan(y)]
    y = y[~np.isnan(y)]

    def kernel(A, B):
        return np.exp(-((A[:, None] - B[None]) ** 2).sum(axis=2) / (2 * lengthscale**2))

    cross = kernel(X, queries.reshape(-1, X.shape[1]))
    weights = np.linalg.solve(kernel(X, X) + noise * np.eye(len(X)), cross)
    sd = np.sqrt(np.maximum(1 - (weights * cross).sum(axis=0), 0))
    return (y @ weights + exploration * sd).reshape(queries.shape[:-1])


class Reference:
    def __init__(self, levels, window, edges, **gp):
        self.levels, self.window, self.edges, self.gp = levels, window, edges, gp
        self.X, self.y = [], []

    def tell(self, contexts, actions, rewards):
        self.X += window_rows(contexts, actions, self.window, self.edges)
        self.y += list(rewards)

    def terms(self, contexts, sequences):
        rows = [window_rows(contexts, actions, self.window, self.edges) for actions in sequences]
        return ucb(self.X, self.y, rows, **self.gp)

    def total(self, contexts, actions):
        return self.terms(contexts, [actions]).sum()

    def best_total(self, contexts):
        return self.terms(contexts, product(self.levels, repeat=len(contexts))).sum(axis=1).max()

    def best_after_one_change(self, contexts, actions):
        changed = [
            [*actions[:t], level, *actions[t + 1 :]] for t in range(len(actions)) for level in self.levels
        ]
        return self.terms(contexts, changed).sum(axis=1).max()
