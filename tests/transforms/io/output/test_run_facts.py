import json
from datetime import UTC, datetime, timedelta
from importlib import metadata

import psutil

from tests.running import python

JOB = "mreclat --input in.dat --min_count 1"


def test_the_summary_tells_of_its_own_run_and_the_text_does_not(command, tmp_path):
    (tmp_path / "in.dat").write_text("Tea jam\ntea\n")
    before, memory = datetime.now(UTC) - timedelta(milliseconds=1), psutil.Process().memory_info().rss
    summary = json.loads(command(f"{JOB} --json").stdout)
    started, finished = (datetime.fromisoformat(summary[key]) for key in ("started", "finished"))
    assert before <= started <= finished <= datetime.now(UTC)
    assert abs((finished - started).total_seconds() - summary["seconds"]) < 0.01
    assert memory / 2 < summary["peak_memory_bytes"] < psutil.virtual_memory().total
    assert summary["version"] == metadata.version("mreclat")
    (warning,) = summary["warnings"]
    assert "differ only in case" in warning
    assert json.loads(command(f"{JOB} --ignore_case --json").stdout)["warnings"] == []
    assert command(JOB).stdout == command(JOB).stdout


def test_a_program_that_has_not_set_up_logging_still_sees_each_warning_once():
    program = (
        "import logging, transforms.io.output.run_facts; logging.root.handlers.clear();"
        "log = logging.getLogger('transforms.any'); log.warning('first'); logging.basicConfig(); log.warning('second')"
    )
    stderr = python("-c", program).stderr
    assert (stderr.count("first"), stderr.count("second")) == (1, 1)
