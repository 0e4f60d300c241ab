"""Saves tables in each file type, and reads baskets back."""

import csv
import gzip
import io
import json
import zipfile
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import repeat
from xml.sax.saxutils import escape

import pyarrow as pa
import pyarrow.parquet as pq

from tests.running import collect
from transforms import ReadBaskets, text
from transforms.counting.blocks import Block
from transforms.io.folders import find_table_files
from transforms.io.input_options import InputOptions
from transforms.io.long.keys import keys_of
from transforms.io.row_items import read_items
from transforms.io.splitting import BLOCK_BYTES, Splitter
from transforms.io.tabular.bins import edges_of
from transforms.io.tabular.rows import RowSource

_OFFICE = "http://schemas.openxmlformats.org"


def read(path, **options):
    return baskets_of(collect(lambda p: p | ReadBaskets(path, **options)))


def read_directly(path, block_bytes=BLOCK_BYTES, **keywords):
    """As `read`, without Beam or edits of items, which is a hundred times as quick."""
    options, baskets = InputOptions(**keywords), defaultdict(list)
    for one in find_table_files([str(path)], None, options):
        whole = Splitter(one.file, one.file.path, options, block_bytes, supplied=one.supplied)
        for piece in (piece for part in whole.stretches() for piece in replace(whole, stretch=part).pieces()):
            for key, basket in _keyed_baskets(piece, options):
                baskets[len(baskets) if key is None else key] += basket
    return normal(baskets.values())


def _keyed_baskets(piece, options):
    if not isinstance(piece, RowSource):
        yield from zip(repeat(None), piece)
        return
    for rows in piece.read():
        if found := read_items(rows, options, edges_of(options.cut), Counter()):
            keys = repeat(None)
            if options.basket_column:
                numbers, texts = keys_of(found.rows, options.basket_column)
                keys = map(str, numbers) if texts is None else texts.to_pylist()
            yield from zip(keys, Block(found.lists, text.from_arrow(found.names)), strict=False)


def baskets_of(blocks):
    return normal(basket for block in blocks for basket in block)


def normal(baskets):
    return sorted(sorted(set(basket)) for basket in baskets)


def as_csv(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


def save(path, content):
    """`content` is bytes, text, or a header and rows to be saved as the extension says."""
    if isinstance(content, str | bytes):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    elif path.suffix == ".xlsx":
        save_workbook(path, {"Sheet1": content})
    elif path.suffix == ".parquet":
        pq.write_table(pa.table([*map(list, zip(*content[1:], strict=True))], content[0]), path, row_group_size=50)
    elif path.suffix == ".jsonl":
        save(path, "".join(json.dumps(dict(zip(content[0], row, strict=True))) + "\n" for row in content[1:]))
    else:
        data = as_csv(content, delimiter="\t" if path.suffix in (".tsv", ".txt") else ",").encode()
        save(path, gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def save_delta_table(folder):
    """Order 2 is deleted, and order 3 is added with a new column."""
    import deltalake

    rows = {"order": [1, 1, 2, 4], "product": ["a", "b", "c", "e"], "shop": ["x y%", "x y%", "x y%", None]}
    deltalake.write_deltalake(folder, pa.table(rows), partition_by=["shop"])
    deltalake.DeltaTable(folder).delete("product = 'c'")
    deltalake.DeltaTable(folder).create_checkpoint()
    more = pa.table({"order": [3], "product": ["d"], "shop": ["z"], "n": [2]})
    deltalake.write_deltalake(folder, more, mode="append", schema_mode="merge")
    return folder


def save_workbook(path, sheets, merged=()):
    numbers = range(1, len(sheets) + 1)
    listed = "".join(f'<sheet name="{name}" sheetId="{n}" r:id="s{n}"/>' for n, name in enumerate(sheets, 1))
    kinds = f"{_OFFICE}/officeDocument/2006/relationships"

    merges = "<mergeCells>" + "".join(f'<mergeCell ref="{cells}"/>' for cells in merged) + "</mergeCells>"

    def links(*targets):
        body = "".join(f'<Relationship Id="s{n}" Type="{kinds}/{kind}" Target="{to}"/>' for n, kind, to in targets)
        return f'<Relationships xmlns="{_OFFICE}/package/2006/relationships">{body}</Relationships>'

    with zipfile.ZipFile(path, "w") as file:
        file.writestr("_rels/.rels", links((0, "officeDocument", "xl/workbook.xml")))
        file.writestr("xl/workbook.xml", f'<workbook xmlns:r="{kinds}"><sheets>{listed}</sheets></workbook>')
        file.writestr("xl/_rels/workbook.xml.rels", links(*((n, "worksheet", f"worksheets/{n}.xml") for n in numbers)))
        for number, rows in enumerate(sheets.values(), 1):
            body = "".join(
                f'<row r="{n}">{"".join(_cell(f"{chr(65 + at)}{n}", value) for at, value in enumerate(row))}</row>'
                for n, row in enumerate(rows, 1)
            )
            file.writestr(
                f"xl/worksheets/{number}.xml", f"<worksheet><sheetData>{body}</sheetData>{merges}</worksheet>"
            )
    return path


def _cell(place, value):
    if isinstance(value, str):
        return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>' if value else ""
    kind = "b" if isinstance(value, bool) else "n"
    return "" if value is None else f'<c r="{place}" t="{kind}"><v>{value + 0}</v></c>'
