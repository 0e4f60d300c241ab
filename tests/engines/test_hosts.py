"""`mine` and the transforms inside a user's own program: a notebook, a forked child, several threads."""

import json
import logging
import threading

import apache_beam as beam
import nbformat
from nbclient import NotebookClient

from pipelines import mine
from pipelines.engines.running import run_graph
from pipelines.library.host_logging import logging_kept
from tests.oracle import SHOP, frequent
from tests.running import ROOT, python, write_baskets

ON_BEAM = {"direct_num_workers": 2}
CELLS = [
    """
import apache_beam as beam
from pipelines import mine
from transforms import MREclat
def counts(result):
    return {tuple(items): count for items, count in zip(result.itemsets["items"], result.itemsets["count"])}
""",
    "for data in (SHOP, 'in.dat'):\n    assert counts(mine(data, min_count=2)) == EXPECTED",
    "for data in (SHOP, 'in.dat'):\n    assert counts(mine(data, min_count=2, pipeline_options=ON_BEAM)) == EXPECTED",
    "pipeline = beam.Pipeline('FnApiRunner')\nbaskets = pipeline | beam.Create(SHOP)",
    # A cell that is run again adds steps of the same names to the same pipeline.
    *["rows = baskets | MREclat(min_count=2) | beam.combiners.Count.Globally() | beam.Map(print)"] * 2,
    "state = pipeline.run().wait_until_finish()",
    "mine(SHOP, min_count=2, min_confidence=0.5)",
]


def test_a_notebook_mines_and_holds_no_remote_script(tmp_path, monkeypatch):
    write_baskets(tmp_path / "in.dat", SHOP)
    for name, value in {"PYTHONPATH": ROOT, "IPYTHONDIR": tmp_path, "JUPYTER_RUNTIME_DIR": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    expected = frequent(SHOP, 2)
    given = f"SHOP, EXPECTED, ON_BEAM = {SHOP}, {expected}, {ON_BEAM}"
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, [given, *CELLS])])
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()

    printed = "".join(output.text for output in notebook.cells[-2].outputs if output.get("name") == "stdout")
    assert printed.replace("\n", "") == str(len(expected)) * 2
    assert notebook.cells[-1].outputs[-1].data["text/html"]
    outputs = json.dumps([cell.outputs for cell in notebook.cells])
    assert "javascript" not in outputs.lower()
    assert "<script" not in outputs


def test_a_forked_child_mines_after_its_parent_has():
    script = f"""
import multiprocessing, pipelines
def sizes():
    for options in (None, {ON_BEAM}):
        print(len(pipelines.mine({SHOP}, min_count=2, pipeline_options=options).itemsets), flush=True)
sizes()
child = multiprocessing.get_context("fork").Process(target=sizes)
child.start()
child.join(120)
child.kill()
"""
    done = python("-c", script)
    assert done.stdout.split() == [str(len(frequent(SHOP, 2)))] * 4, done.stderr


def logging_state():
    return logging.root.handlers[:], logging.root.level, logging.getLogger("apache_beam").level


def test_jobs_that_overlap_in_threads_leave_logging_as_it_was(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.getLogger("apache_beam"), "level", logging.NOTSET)
    before, second_has_begun = logging_state(), threading.Event()

    def run(wait):
        with logging_kept():
            run_graph(lambda pipeline: (wait(), pipeline | beam.Create([1])), [])

    first_has_begun = threading.Event()
    first = threading.Thread(target=run, args=(lambda: (first_has_begun.set(), second_has_begun.wait(60)),))
    first.start()
    first_has_begun.wait(60)
    run(lambda: (second_has_begun.set(), first.join()))
    assert logging_state() == before


def test_calls_from_several_threads_each_get_their_own_result():
    sizes = {}

    def call(count):
        sizes[count] = len(mine(SHOP, min_count=count, pipeline_options=ON_BEAM).itemsets)

    threads = [threading.Thread(target=call, args=(count,)) for count in (1, 2, 3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sizes == {count: len(frequent(SHOP, count)) for count in (1, 2, 3)}
