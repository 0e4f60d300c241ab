"""What `--ignore_case`, `--item_map` and `--exclude_item` do to items, in that order."""

import dataclasses
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import option_types as types
from transforms import text
from transforms.counting.blocks import Block, BlockSource, codes_of
from transforms.errors import UserError, quoted
from transforms.io import storage
from transforms.io.files import find_files
from transforms.io.given_map import GivenMap
from transforms.io.input_options import InputOptions
from transforms.io.output.result_folder import ResultFolder
from transforms.io.splitting import Splitter
from transforms.io.tabular import cells
from transforms.io.tabular.rows import Rows, RowSource
from transforms.kernels.arrays import Lists
from transforms.kernels.dictionary import Coder, Dictionary
from transforms.runtime.coding import batch_element

SAVED_MAP = "summary.json"


@batch_element
@dataclass(frozen=True, eq=False)
class ItemEdits:
    """`sources[i]` becomes `targets[i]`."""

    ignore_case: bool
    sources: pa.Array
    targets: pa.Array
    excluded: pa.Array

    @classmethod
    def of(cls, ignore_case: bool, item_map: dict[str, str], excluded: tuple[str, ...] = ()) -> Self:
        dropped = _in_case(text.strings(excluded), ignore_case)
        return cls(ignore_case, text.strings(item_map.keys()), text.strings(item_map.values()), dropped)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_index"}

    @cached_property
    def _index(self) -> Dictionary:
        return Dictionary.of(text.from_arrow(self.sources))

    def renamed(self, names: pa.Array) -> pa.Array:
        names = _in_case(names, self.ignore_case)
        if len(self.sources):
            places = self._index.find(*text.from_arrow(names).spans)
            names = pc.coalesce(self.targets.take(pa.array(places, mask=places < 0)), names)
        return names

    def applied(self, names: pa.Array) -> pa.Array:
        """An excluded item becomes empty."""
        names = self.renamed(names)
        return pc.if_else(pc.is_in(names, self.excluded), "", names) if len(self.excluded) else names

    def applied_to(self, source: BlockSource) -> BlockSource:
        if not isinstance(source, Block):
            return Edited(source, self)
        return dataclasses.replace(source, names=text.from_arrow(self.applied(text.to_arrow(source.names))))

    def as_summary(self) -> dict[str, Any]:
        return {"item_map": dict(zip(self.sources.to_pylist(), self.targets.to_pylist(), strict=True))}


@dataclass(frozen=True, eq=False)
class Edited(BlockSource):
    """Edits each distinct name when the baskets are read, so that a range of a file need not be loaded before."""

    source: BlockSource
    edits: ItemEdits

    def coded_by(self, coder: Coder) -> Lists:
        return self.source.coded_by(self._before(coder))

    def labelled(self, coder: Coder) -> tuple[Lists, pa.Array]:
        return self.source.labelled(self._before(coder))

    def sampled(self, share: float, seed: int) -> Edited:
        return Edited(self.source.sampled(share, seed), self.edits)

    def _before(self, coder: Coder) -> Coder:
        def edit_and_code(data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
            names = Dictionary()
            codes = names.add(data, starts, stops)
            return codes_of(text.from_arrow(self.edits.applied(text.to_arrow(names.texts))), coder)[codes]

        return edit_and_code


def _in_case(names: pa.Array, ignore_case: bool) -> pa.Array:
    return text.lowered(names) if ignore_case else names


def with_items_in_case[AnyOptions: types.Options](options: AnyOptions, ignore_case: bool) -> AnyOptions:
    """Options that name items, such as `--consequent`, follow `--ignore_case` too."""
    changed = {
        name: _in_case(text.strings(getattr(options, name)), ignore_case).to_pylist()
        for name, declared, _ in options.declared()
        if declared.check is types.item and getattr(options, name)
    }
    return dataclasses.replace(options, **changed)


def read_item_map(path: str, ignore_case: bool, encoding: str) -> dict[str, str]:
    """From a table, or from the summary of a result, which keeps the map that it was mined with."""
    if isinstance(path, GivenMap):
        return _with_rows({}, Rows(path.pairs, "item_map", None), ignore_case)
    if not storage.exists(path):
        raise UserError(f"--item_map {storage.shown(path)} does not exist. Check the path.")
    if os.path.basename(path) == SAVED_MAP:
        saved = (ResultFolder(os.path.dirname(path)).summary() or {}).get("item_map", {})
        return _with_rows(
            {}, Rows(pa.record_batch([*map(text.strings, (saved, saved.values()))], ["", ""]), path, None), ignore_case
        )
    options, item_map = InputOptions(layout="categorical", encoding=encoding, file_type="csv"), dict[str, str]()
    for file in find_files([path], None):
        for piece in Splitter(file, file.path, options).pieces():
            assert isinstance(piece, RowSource)
            for rows in piece.read():
                _with_rows(item_map, rows, ignore_case)
    return item_map


def _with_rows(item_map: dict[str, str], rows: Rows, ignore_case: bool) -> dict[str, str]:
    if len(rows.names) < 2 or rows.names[0].isdigit():
        rows.refuse(None, "an --item_map needs a header and two columns: the item, and what it becomes.")
    columns = (text.cleaned(cells.as_text(rows.single_values(position))) for position in (0, 1))
    for row, (source, target) in enumerate(
        zip(*(_in_case(one, ignore_case).to_pylist() for one in columns), strict=True)
    ):
        if bool(source) != bool(target):
            rows.refuse(
                row, f"{quoted(source or target)} stands alone in --item_map. Fill both cells, or remove the row."
            )
        if source and item_map.setdefault(source, target) != target:
            both = f"{quoted(item_map[source])} and {quoted(target)}"
            rows.refuse(row, f"--item_map gives {quoted(source)} two targets, {both}. Keep one.")
    return item_map
