"""Chooses the rules that the graph draws, and places them and their items."""

import math
from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from pipelines.result_tables import SIDES
from transforms.tables import Row

MOST_RULES = 18
_MOST_ITEMS = 28
_LONGEST_RULE = 100  # The layout takes cubic time, and a picture of so many items says nothing.
# For each width of window: the columns of the grid, and its cells for each node.
_GRIDS = {"wide": (7, 2.1), "narrow": (3, 1.5)}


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
    """The highest lifts are mostly the same few items rearranged, so among many rules each must bring a new item."""
    chosen: list[int] = []
    drawn: set[str] = set()
    for number, rule in enumerate(rules):
        widened = drawn.union(_items_of(rule))
        fits = len(widened) <= (_MOST_ITEMS if chosen else _LONGEST_RULE)
        if fits and (len(rules) <= MOST_RULES or widened != drawn):
            chosen.append(number)
            drawn = widened
    return chosen[:MOST_RULES]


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
    return {"columns": columns, "rows": rows, "places": cells[taken].tolist()}
