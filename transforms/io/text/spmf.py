"""SPMF's variant of FIMI files, which names its items on lines such as `@ITEM=1=apple`."""

import dataclasses
import re
from collections.abc import Iterator

from transforms import text
from transforms.counting.blocks import Block
from transforms.io.text.lines import Lines

_FIRST_LINE = re.compile(rb"@(CONVERTED_FROM|ITEM=|ATTRIBUTE=|RELATION_NAME=)")
_REMARK = re.compile(rb"(?<![^\r\n])[@#%][^\r\n]*")
_NAME = re.compile(r"@ITEM=([^=]+)=(.*)")


def is_spmf(head: bytes) -> bool:
    return bool(_FIRST_LINE.match(head))


def named_blocks(pieces: Iterator[Lines], labelled: bool) -> Iterator[Block]:
    names: dict[str, str] = {}
    for lines in pieces:
        lines.check_encoding()
        remarks = (remark.decode() for remark in _REMARK.findall(lines.data))
        names.update((found[1].strip(), found[2]) for found in map(_NAME.match, remarks) if found)
        block = dataclasses.replace(lines, data=_REMARK.sub(b" ", lines.data)).load(labelled)
        items = text.to_arrow(block.names).to_pylist()
        yield Block.named(block.baskets, text.strings([names.get(item, item) for item in items]), block.keys)
