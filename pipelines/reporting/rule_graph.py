"""Chooses the rules that the graph draws, and places them and their items."""

import math
from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from transforms.results.tables import Row
from transforms.rules.batches import SIDES

_MOST_RULES = 18
_MOST_ITEMS = 28
_MOST_EDGES = 42
# For each width of window: the columns of the grid, and its cells for each node.
_GRIDS = {"wide": (7, 2.1), "narrow": (3, 1.6)}
_CELL_SHAPE = (1, 0.4)
_LABEL_RADIUS = 0.35
_LONGEST_MOVE = 2
_HIDDEN_EDGE_COST = 4
_UNTANGLING_PASSES = 4


def rule_graph(rules: Sequence[Row]) -> dict[str, Any] | None:
    """`rules` come by falling lift. A layout lists the places of the chosen rules, then those of the items."""
    if not (chosen := _strongest(rules)):
        return None
    items = list(dict.fromkeys(item for number in chosen for item in _items_of(rules[number])))
    graph: nx.Graph = nx.Graph()
    graph.add_nodes_from([*chosen, *items])
    graph.add_edges_from((number, item) for number in chosen for item in _items_of(rules[number]))
    layouts = {name: _on_grid(graph, *grid) for name, grid in _GRIDS.items()}
    return {"rules": chosen, "items": items, "layouts": layouts}


def _items_of(rule: Row) -> list[str]:
    return [item for side in SIDES for item in rule[side]]


def _strongest(rules: Sequence[Row]) -> list[int]:
    """The highest lifts are mostly the same few items rearranged, so among many rules each must bring a new item.

    A scored rule that failed, or that no basket holds, is never drawn.
    """
    chosen: list[int] = []
    edges: list[str] = []  # The item at the end of each edge.
    for number, rule in enumerate(rules):
        if not rule["count"] or rule.get("trend") == "failed":
            continue
        if len(rules) > _MOST_RULES and set(_items_of(rule)) <= set(edges):
            continue
        edges += _items_of(rule)
        if len(chosen) == _MOST_RULES or len(edges) > _MOST_EDGES or (chosen and len(set(edges)) > _MOST_ITEMS):
            break
        chosen.append(number)
    return chosen


def _on_grid(graph: nx.Graph, columns: int, cells_per_node: float) -> dict[str, Any]:
    """A force layout knows nothing of labels. Moving each node to a cell of its own keeps them from overlapping."""
    rows = max(3, math.ceil(len(graph) * cells_per_node / columns))
    # Odd rows are set between the columns, so that few edges run straight through a third node.
    cells = np.array([(x + 0.5 + y % 2 / 2, y + 0.5) for y in range(rows) for x in range(columns - y % 2)])
    distances = dict(nx.all_pairs_shortest_path_length(graph))
    apart = max(4, max(max(row.values()) for row in distances.values()) * 0.75)
    wanted = {node: {other: distances[node].get(other, apart) for other in graph} for node in graph}
    places = np.array(list(nx.kamada_kawai_layout(graph, wanted, nx.spring_layout(graph, seed=0)).values()))
    places = (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 1e-9) * [columns - 1, rows - 1] + 0.5
    _, taken = linear_sum_assignment(cdist(places, cells, "sqeuclidean"))
    edges = np.array(nx.convert_node_labels_to_integers(graph).edges)
    return {"columns": columns, "rows": rows, "places": cells[_untangled(taken, edges, cells)].tolist()}


def _untangled(taken: np.ndarray, edges: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """An edge that passes behind a label seems to end there. Moves nodes to nearby cells while that gets rarer."""
    lengths = cdist(cells * _CELL_SHAPE, cells * _CELL_SHAPE)
    behind = _passes_behind(cells)

    def costs(layouts: np.ndarray) -> np.ndarray:
        starts, ends = layouts[:, edges[:, 0]], layouts[:, edges[:, 1]]
        hidden = behind[starts[:, :, None], ends[:, :, None], layouts[:, None, :]].sum(axis=(1, 2))
        return (lengths[starts, ends] ** 2).sum(axis=1) + _HIDDEN_EDGE_COST * hidden

    for _ in range(_UNTANGLING_PASSES):
        for node in range(len(taken)):
            near = np.flatnonzero(lengths[taken[node]] <= _LONGEST_MOVE)
            layouts = _moved(taken, node, np.append(taken[node], near))
            taken = layouts[costs(layouts).argmin()]
    return taken


def _moved(taken: np.ndarray, node: int, cells: np.ndarray) -> np.ndarray:
    """A layout for each cell that the node moves to. Whatever was in the cell gets the node's old one."""
    moved = np.where(taken == cells[:, None], taken[node], taken)
    moved[:, node] = cells
    return moved


def _passes_behind(cells: np.ndarray) -> np.ndarray:
    """Whether the line from one cell to a second comes near the middle of a third."""
    points = cells @ [1, 1j]
    steps = points - points[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        # As complex numbers, a quotient gives the share of the way along the line, and the offset across it.
        seen = steps[:, None, :] / steps[:, :, None]
        return (abs(seen.real - 0.5) < 0.49) & (abs(seen.imag) * abs(steps)[:, :, None] < _LABEL_RADIUS)
