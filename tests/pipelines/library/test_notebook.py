import nbformat
from nbclient import NotebookClient

from tests.running import ROOT

SLOW_JOB = """
import time
from pipelines.library import notebook
from transforms.runtime import progress
notebook._QUIET_SECONDS = 0
lines_of, shown = notebook._lines_of, []
notebook._lines_of = lambda tracker: shown.append(lines_of(tracker)) or shown[-1]
with notebook.showing_progress(None):
    progress.MINING.report(1, total=4, found=1234)
    while not any("1,234 itemsets" in text and "25%" in text for text in shown):
        time.sleep(0.01)
"""


def test_progress_is_one_output_that_ends_with_the_time(tmp_path, monkeypatch):
    for name, value in {"PYTHONPATH": ROOT, "IPYTHONDIR": tmp_path, "JUPYTER_RUNTIME_DIR": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(SLOW_JOB)])
    NotebookClient(notebook, timeout=300).execute()
    (output,) = (output for output in notebook.cells[0].outputs if output.output_type == "display_data")
    assert output.data["text/plain"].startswith("Ran for ")
