"""An endless stream on an engine. Each window's itemsets and rules go to a file of their own as the window ends.

python -m tests.engines.stream FOLDER FLAGS
"""

import json
import sys
import time
from pathlib import Path

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.transforms.periodicsequence import PeriodicImpulse
from apache_beam.transforms.window import FixedWindows

from pipelines.engines.portable import configured
from tests.segmented import shops
from transforms import AssociationRules, MREclat

WINDOW_SECONDS = 3


def baskets_at(second):
    return shops(second)["007"]


def _emitted(moment):
    return baskets_at(round(moment))


def _save(keyed, folder, window=beam.DoFn.WindowParam):
    name, rows = keyed
    draft = Path(folder, f"draft-{name}-{int(window.start)}")
    draft.write_text(json.dumps([*rows]))
    draft.rename(Path(folder, f"{name}-{int(window.start)}.json"))


def main(folder, *flags):
    start = int(time.time()) // WINDOW_SECONDS * WINDOW_SECONDS
    options = PipelineOptions([*flags, "--streaming"])
    with configured(options), beam.Pipeline(options=options) as pipeline:
        baskets = pipeline | PeriodicImpulse(start, fire_interval=1) | beam.FlatMap(_emitted)
        itemsets = baskets | beam.WindowInto(FixedWindows(WINDOW_SECONDS)) | MREclat(min_count=10)
        for name, rows in {"itemsets": itemsets, "rules": itemsets | AssociationRules(min_confidence=0.6)}.items():
            keyed = rows | f"Key {name}" >> beam.Map(lambda row, name: (name, row._asdict()), name)
            keyed | f"Group {name}" >> beam.GroupByKey() | f"Save {name}" >> beam.Map(_save, folder)


if __name__ == "__main__":
    from tests.engines import stream

    stream.main(*sys.argv[1:])
