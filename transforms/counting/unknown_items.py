"""Warns of the items that an option names, but that no result can hold."""

import logging
from collections.abc import Mapping

from transforms.counting.nearest import nearest_advice
from transforms.counting.vocabulary import ItemNames
from transforms.errors import quoted
from transforms.runtime import progress


def warn_of_unknown_items(items_by_option: Mapping[str, tuple[str, ...]], frequent: ItemNames) -> None:
    for option, items in items_by_option.items():
        for item, rank in zip(items, frequent.ranks_of(items), strict=True):
            if rank < 0 and len(frequent) and progress.is_reported():
                advice = nearest_advice(item, frequent.names)
                logging.getLogger(__name__).warning(
                    "--%s %s is not among the frequent items. %s", option, quoted(item), advice
                )
