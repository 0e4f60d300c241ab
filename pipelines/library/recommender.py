"""Recommends for baskets in memory, with no pipeline."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from pipelines.cli.display import NO_KNOWN_ITEM
from transforms import text
from transforms.counting.blocks import Block, codes_of, is_basket
from transforms.errors import UserError, quoted
from transforms.io.item_edits import ItemEdits
from transforms.kernels.arrays import Lists
from transforms.kernels.rule_trie import best_rules
from transforms.results.tables import plain
from transforms.rules.recommending import RECOMMENDATIONS, ListOptions, recommend
from transforms.rules.rule_index import RuleIndex

_MOST_SPELLINGS_KEPT = 1 << 20


class Suggestion(NamedTuple):
    """An item, and the rule that recommends it."""

    item: str
    confidence: float
    lift: float
    antecedent: list[str]


class Recommender:
    """`edits` spell the baskets' items as the rules do."""

    def __init__(self, index: RuleIndex, edits: ItemEdits) -> None:
        self._index, self._edits = index, edits
        self._codes: dict[Any, int] = {}

    def for_baskets(self, baskets: list[Any], ranking: ListOptions, *, by_position: bool) -> pa.Table:
        """The rows of `RECOMMENDATIONS`. `by_position` labels each basket with its place in the list."""
        block, tally = self._edits.applied_to(Block.of(baskets)), Counter[str]()
        assert isinstance(block, Block)
        if by_position:
            block = Block(block.baskets, block.names, pa.array(np.arange(len(baskets))))
        schema = plain(RECOMMENDATIONS.schema)
        batches = [batch.to_arrow().cast(schema) for batch in recommend(block, self._index, ranking, tally)]
        if len(block.baskets.values) and not tally["known_items"]:
            warnings.warn(NO_KNOWN_ITEM, stacklevel=4)
        return pa.Table.from_batches(batches, schema)

    def for_one(self, basket: Iterable[Any], ranking: ListOptions) -> list[Suggestion]:
        index, names, codes = self._index, self._names, self._known_codes(basket)
        lists = Lists(np.array([0, len(codes)], np.int32), np.array(codes, np.int32))
        offsets, items = index.antecedents
        return [
            Suggestion(
                names[index.trie.consequents[rule]],
                float(index.confidences[rule]),
                float(index.lifts[rule]),
                [names[item] for item in items[offsets[rule] : offsets[rule + 1]].tolist()],
            )
            for rule in best_rules(index.trie, lists, ranking.top_n, bool(ranking.fill)).values.tolist()
        ]

    @cached_property
    def _names(self) -> list[str]:
        return self._index.names.to_pylist()

    def _known_codes(self, basket: Iterable[Any]) -> list[int]:
        """Cleaning and editing an item takes far longer than the search, so each spelling's code is kept."""
        if not is_basket(basket):
            raise UserError(f"A basket must be a list of items, not {type(basket).__name__}: {quoted(str(basket))}.")
        items = [item if type(item) is str else text.text_of(item) for item in basket]
        # A new dict, not a cleared one, since another thread may be reading the old.
        known = self._codes = self._codes if len(self._codes) < _MOST_SPELLINGS_KEPT else {}
        if new := [item for item in items if item not in known]:
            names = text.from_arrow(self._edits.applied(text.cleaned(text.strings(new))))
            known.update(zip(new, codes_of(names, self._index.dictionary.find).tolist(), strict=True))
        return [known[item] for item in items if known[item] >= 0]


def listed_baskets(data: Any, texts_are_baskets: bool) -> tuple[list[Any], pd.Index | None] | None:
    """One basket, several, or a Series or dict of them, as a list of baskets and their keys. None for other data."""
    if isinstance(data, Mapping):
        keys, baskets = pd.Index([*data], tupleize_cols=False), [*data.values()]
    elif isinstance(data, pd.Series) and (texts_are_baskets or any(map(is_basket, data))):
        keys, baskets = data.index.to_flat_index(), [*data]
    elif is_basket(data) and len(getattr(data, "shape", [0])) == 1 and not _is_table(data):
        items = data.to_pylist() if isinstance(data, pa.Array | pa.ChunkedArray) else list(data)
        return (items if texts_are_baskets or any(map(is_basket, items)) else [items]), None
    else:
        return None
    # A missing basket keeps its place, so that the others keep their keys.
    return [[] if pd.api.types.is_scalar(basket) and pd.isna(basket) else basket for basket in baskets], keys


def _is_table(data: Any) -> bool:
    """One with no `shape`: a lazy frame, or a reader of Arrow batches."""
    return hasattr(data, "collect_schema") or isinstance(data, pa.RecordBatchReader)
