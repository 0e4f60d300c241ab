"""What a search has found, as PCollections, and the summary that is made of it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import apache_beam as beam

from transforms.counting.vocabulary import Vocabulary
from transforms.options import Selection
from transforms.results.itemsets import ItemsetBatch, itemset_totals
from transforms.results.tables import holds_all
from transforms.runtime.elements import Gather

Summary = dict[str, Any]
Parts = tuple[beam.PCollection, ...]


class Found(NamedTuple):
    """Each field is several PCollections, which are not flattened because some runners would hold them all to do so."""

    batches: Parts = ()  # Of `ItemsetBatch`.
    tallies: Parts = ()  # Of `Counter`s of itemsets by length. They also count the itemsets that were never listed.
    groups: Parts = ()  # Of each group's entry in the summary.
    details: Parts = ()  # Of further entries of the summary. A later one overrules an earlier.

    @classmethod
    def listing(cls, batches: Parts, label: str) -> Found:
        return cls(batches, each(batches, f"Tally{label}", lambda: beam.Map(_by_length)))

    def with_batches(self, batches: Parts, label: str) -> Found:
        """With other itemsets in place of its own."""
        return Found.listing(batches, label)._replace(groups=self.groups, details=self.details)

    def joined(self, other: Found) -> Found:
        return Found(*(own + others for own, others in zip(self, other, strict=True)))


class Mined(NamedTuple):
    """A finished search: PCollections of `ItemsetBatch`, of their one `Vocabulary`, and of one summary."""

    batches: Parts
    vocabulary: beam.PCollection
    summary: beam.PCollection

    @classmethod
    def of(cls, found: Found, vocabulary: beam.PCollection, selection: Selection) -> Mined:
        facts = vocabulary, found.tallies, found.groups, found.details
        summary = facts | "Summarise" >> Gather(partial(_summarise, selection), dict)
        return cls(() if selection.count_only else found.batches, vocabulary, summary)

    def with_lengths(self, selection: Selection) -> Mined:
        """What a plain selection keeps of a search for every length."""
        batches = each(
            () if selection.count_only else self.batches, "Select", lambda: beam.FlatMap(selected_rows, selection)
        )
        return Mined(batches, self.vocabulary, self.summary | "SelectLengths" >> beam.Map(with_lengths, selection))


class Answer(NamedTuple):
    """What a job writes: `Parts` of batches for each table, and parts of the summary. `items` has one `ItemNames`."""

    tables: tuple[Parts, ...]
    items: beam.PCollection
    summaries: Parts


def each(parts: Parts, label: str, transform: Callable[[], beam.PTransform]) -> Parts:
    return tuple(part | f"{label}{number}" >> transform() for number, part in enumerate(parts))


def _by_length(batch: ItemsetBatch) -> Any:
    return batch.by_length()


def _summarise(selection: Selection, vocabularies: list[Vocabulary], *facts: Any) -> Summary:
    return summary_of(selection, vocabularies[0], *facts)


def summary_of(
    selection: Selection,
    vocabulary: Vocabulary,
    tallies: Iterable[Counter[int]],
    groups: Iterable[Summary],
    details: Iterable[Summary],
) -> Summary:
    by_length: Counter[int] = Counter()
    for tally in tallies:
        by_length.update(tally)
    summary = {
        "algorithm": "mreclat",
        "route": "direct",
        "baskets": vocabulary.baskets,
        "min_count": vocabulary.min_count,
        "frequent_items": len(vocabulary),
        "highest_count": vocabulary.highest_count,
        **itemset_totals(by_length),
        "groups": sorted(groups, key=lambda group: group["group"]),
    }
    for more in details:
        summary |= more
    return with_lengths(summary, selection)


def with_lengths(summary: Summary, selection: Selection) -> Summary:
    """Counts only the itemsets of the selected lengths, and refuses too many."""
    by_length = {key: count for key, count in summary["itemsets_by_length"].items() if selection.allows(int(key))}
    selection.check_size(sum(by_length.values()))
    return summary | {"itemsets": sum(by_length.values()), "itemsets_by_length": by_length}


def selected_rows(batch: ItemsetBatch, selection: Selection) -> Iterator[ItemsetBatch]:
    """Applies the lengths and required items to a batch from a wider search."""
    lengths = batch.items.lengths
    is_kept = holds_all(batch.items, batch.vocabulary.ranks_of(selection.required))
    if len(batch := batch.where(is_kept & (selection.min_length <= lengths) & (lengths <= selection.longest))):
        yield batch
