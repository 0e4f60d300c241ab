"""The graph of a mining command: read, mine, write."""

import apache_beam as beam

from pipelines.command import Command, options_used
from transforms.io.read import ReadBaskets
from transforms.io.result_folder import ResultFolder
from transforms.io.write import WriteResult
from transforms.mreclat import MineByMREclat
from transforms.options import Grouping, InputOptions, OutputOptions, Selection, Threshold


def _build(
    pipeline: beam.Pipeline,
    folder: ResultFolder,
    source: InputOptions,
    threshold: Threshold,
    selection: Selection,
    grouping: Grouping,
    output: OutputOptions,
) -> beam.PCollection:
    output_format = output.output_format if output.output and not selection.count_only else None
    return (
        pipeline
        | ReadBaskets(**source.as_dict(), skip_folder=folder.path)
        | "MREclat" >> MineByMREclat(threshold, selection, grouping)
        | WriteResult(folder, output_format, options_used(source, threshold, selection, grouping, output))
    )


MRECLAT = Command(
    name="mreclat",
    description="Find every frequent itemset, with MREclat.",
    examples=(
        "  %(prog)s --input baskets.dat --min_support 1%%\n"
        "  %(prog)s --input 'logs/*.txt.gz' --min_count 50 --max_length 4 --output out"
    ),
    kinds=(InputOptions, Threshold, Selection, Grouping, OutputOptions),
    build=_build,
)
