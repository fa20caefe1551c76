"""One tree, in the user's units."""

from dataclasses import dataclass

import numpy as np

from optimizer.treed.mcmc.state import LEAF, Tree
from optimizer.treed.scaling import Scaling


@dataclass(frozen=True)
class Region:
    low: tuple[float, ...]
    high: tuple[float, ...]
    rows: int
    curved_inputs: tuple[int, ...]  # those in the kernel; with none, the region is a plane


@dataclass(frozen=True)
class Partition:
    regions: tuple[Region, ...]
    splits: tuple[tuple[int, float], ...]  # (input, value) in preorder; rows at or below the value go left
    outline: str

    def __str__(self) -> str:
        return self.outline


def leaf_boxes(tree: Tree) -> list[tuple[int, np.ndarray, np.ndarray]]:
    """(node, low, high) for each leaf. Outer sides are infinite, so that every point has a leaf."""
    endless = np.full(tree.kernel.shape[1] - 1, np.inf)
    boxes, waiting = [], [(-endless, endless)]
    for node, (column, cut) in enumerate(zip(tree.nodes["column"], tree.nodes["cut"], strict=True)):
        low, high = waiting.pop()
        if column == LEAF:
            boxes.append((node, low, high))
        else:
            right_low, left_high = low.copy(), high.copy()
            right_low[column] = left_high[column] = cut
            waiting += [(right_low, high), (low, left_high)]
    return boxes


def describe(tree: Tree, scaling: Scaling, names: list[str]) -> Partition:
    regions = {}
    for node, *corners in leaf_boxes(tree):
        box = scaling.box.copy()
        span = np.diff(box[scaling.columns])
        box[scaling.columns] = scaling.low[:, None] + np.clip(np.column_stack(corners), 0, 1) * span
        curved = scaling.columns[np.isfinite(tree.kernel[node, :-1])]
        low, high = box.T.tolist()
        regions[node] = Region(tuple(low), tuple(high), int(tree.nodes[node]["rows"]), tuple(curved.tolist()))

    splits, lines = [], []
    for index, node in enumerate(tree.nodes):
        if index in regions:
            inputs = ", ".join(names[column] for column in regions[index].curved_inputs)
            text = f"{node['rows']} rows, " + (f"GP in {inputs}" if inputs else "linear")
        else:
            column = int(scaling.columns[node["column"]])
            value = float(scaling.low[node["column"]] + node["cut"] * scaling.width[node["column"]])
            splits.append((column, value))
            text = f"{names[column]} <= {value:.4g}"
        branch = "" if index == 0 else "yes: " if node["parent"] == index - 1 else "no: "
        lines.append("  " * node["depth"] + branch + text)
    return Partition(tuple(regions.values()), tuple(splits), "\n".join(lines))
