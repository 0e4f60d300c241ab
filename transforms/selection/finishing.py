"""From what the groups found to the result, where those differ, and to its summary."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import apache_beam as beam

from transforms.counting.vocabulary import Vocabulary
from transforms.eclat.eclat_per_group import GroupReport
from transforms.miners import found_without_search, summary_of
from transforms.options import MOST_RESULTS, Selection
from transforms.results.itemsets import ItemsetBatch
from transforms.runtime.elements import Gather
from transforms.selection.generators import KeepGenerators
from transforms.selection.required_items import selected_rows
from transforms.selection.top import Cut, KeepTop


def searched_for(selection: Selection) -> Selection:
    """What the groups must find, which may be more than the result."""
    if selection.target == "generators":
        # A candidate is checked against each subset that lacks one item, which may be a required one.
        most = max(selection.max_results, MOST_RESULTS) if selection.max_results and not selection.count_only else 0
        shortest = max(selection.min_length - 1, 1)
        return replace(selection, min_length=shortest, require_item=(), top_k=None, count_only=False, max_results=most)
    return replace(selection, count_only=False, max_results=0) if selection.top_k else selection


class Finish(beam.PTransform):
    """In: the vocabulary, the shortest itemsets, and any mined ones with their reports. Out: as `BatchMiner`."""

    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self._selection = selection

    def expand(self, found: Any) -> Any:
        selection, vocabulary, batches, facts = self._selection, found[0], found[1:3], list(found[3:])
        if selection.target != "generators" and not selection.top_k:
            return batches, vocabulary, (vocabulary, *facts) | Gather(partial(_summarise_reports, selection), dict)

        # No group can settle these results alone, so they are counted afterwards.
        if selection.target == "generators":
            batches = (batches[0], *(mined | KeepGenerators(vocabulary) for mined in batches[1:]))
            batches = tuple(part | f"Select{n}" >> beam.Map(selected_rows, selection) for n, part in enumerate(batches))
        if selection.top_k:
            batches, cut = batches | KeepTop(selection.top_k)
            facts.append(cut)
        facts += [part | f"Tally{n}" >> beam.Map(_by_length) for n, part in enumerate(batches)]
        kept = tuple(part | f"Keep{n}" >> beam.Filter(_is_written, selection) for n, part in enumerate(batches))
        return kept, vocabulary, (vocabulary, *facts) | Gather(partial(_summarise_tallies, selection), dict)


def _by_length(batch: ItemsetBatch) -> Any:
    return batch.by_length()


def _is_written(batch: ItemsetBatch, selection: Selection) -> bool:
    return len(batch) > 0 and not selection.count_only


def _summarise_reports(
    selection: Selection, vocabularies: list[Vocabulary], reports: Sequence[GroupReport] = ()
) -> Any:
    tallies = [batch.by_length() for batch in found_without_search(vocabularies[0], selection)]
    return summary_of("mreclat", vocabularies[0], selection, reports, tallies + [r.itemsets_by_length for r in reports])


def _summarise_tallies(selection: Selection, vocabularies: list[Vocabulary], *inputs: Any) -> Any:
    facts = [fact for some in inputs for fact in some]
    reports = [fact for fact in facts if isinstance(fact, GroupReport)]
    tallies = [fact for fact in facts if isinstance(fact, Counter)]
    summary = summary_of("mreclat", vocabularies[0], selection, reports, tallies)
    return summary | {"min_count": max([summary["min_count"], *(fact.bar for fact in facts if isinstance(fact, Cut))])}
