import io
import re
import signal
import time

import pytest
from rich.cells import cell_len
from rich.console import Console

from pipelines.cli import status, terminal
from pipelines.cli.display import duration
from pipelines.cli.tracker import Tracker
from pipelines.engines.running import distant_engine
from tests.oracle import SHOP
from tests.running import summary_of, write_baskets
from tests.terminal import launched
from transforms.runtime import progress

# Each basket lacks one item, so no extension is perfect and the search has 2⁷⁰ nodes to visit.
ENDLESS = [[f"w{item}" for item in range(70) if item != missing] for missing in range(70)]
ODD = ["抹茶", "[bold]x[/]", ":smile:", "\x1b]0;title\x07", "\u202eevil"]


def stages_in(stderr):
    return re.findall(r"^\[ *[\d.]+ s] ([\w ]+)$", stderr, re.MULTILINE)


def test_a_pipe_gets_a_plain_line_for_each_stage(command, tmp_path):
    write_baskets(tmp_path / "in.dat", SHOP)
    runs = {
        "mreclat --input in.dat --min_count 1 --min_confidence 0.5 --output out": [
            "Counting pairs",
            "Planning",
            "Mining",
            "Finding rules",
        ],
        "apriori --input in.dat --min_count 1 --max_length 3": ["Counting pairs", "Level 3"],
        "rules --input out --min_confidence 0.5": ["Finding rules"],
        "recommend --rules out --input in.dat": ["Recommending"],
    }
    for line, stages in runs.items():
        outcome = command(line)
        assert stages_in(outcome.stderr) == ["Reading", *stages, "Writing"]
        assert "\x1b" not in outcome.stderr + outcome.stdout


def test_what_the_workers_report_adds_up_to_the_result(command, tmp_path):
    write_baskets(tmp_path / "in.dat", SHOP)
    with progress.listening(tracker := Tracker(0)):
        command("mreclat --input in.dat --min_count 1 --min_confidence 0.5 --groups 3 --output out")
    states, summary = {state.stage: state for state in tracker.states()}, summary_of(tmp_path / "out")
    assert states[progress.READING].total == (tmp_path / "in.dat").stat().st_size
    assert states[progress.READING].found == summary["baskets"]
    assert states[progress.MINING].found == summary["itemsets"] - summary["itemsets_by_length"]["1"]
    assert states[progress.RULES].found == summary["rules"]
    for stage in (progress.COUNTING_PAIRS, progress.PLANNING, progress.MINING, progress.RULES):
        assert states[stage].done == pytest.approx(states[stage].total)


def test_a_stage_that_comes_again_starts_afresh_but_reading_does_not():
    tracker = Tracker(0)
    for stage in (progress.READING, progress.MINING, progress.PLANNING):
        tracker(stage, 10, 10)
    tracker(progress.MINING, 1, 4)
    tracker(progress.READING, 10)
    shares = [(state.stage.name, state.share) for state in tracker.states()]
    assert shares == [("Reading", 1), ("Mining", 1), ("Planning", 1), ("Mining", 0.25)]


def test_a_long_stage_has_a_heartbeat(monkeypatch, capsys):
    monkeypatch.setattr(status, "_LEAST_SECONDS_BETWEEN_HEARTBEATS", 0.01)
    printed, deadline = "", time.monotonic() + 60
    with status.progress_shown(time.perf_counter(), None):
        progress.MINING.report(1, total=4, found=1200)
        while "Mining: 25%, 1,200 itemsets\n" not in printed:
            assert time.monotonic() < deadline
            time.sleep(0.01)
            printed += capsys.readouterr().err


def test_building_a_graph_for_another_engine_starts_no_stage(capsys):
    assert distant_engine(["--runner=DirectRunner"]) is None
    with status.progress_shown(time.perf_counter(), distant_engine(["--runner=FlinkRunner"])):
        progress.MINING.report()
    assert stages_in(capsys.readouterr().err) == ["Running on Flink"]


def test_long_times_are_shown_as_a_clock():
    assert [*map(duration, (1.24, 61, 3725))] == ["1.2 s", "0:01:01", "1:02:05"]


@pytest.mark.parametrize("width", [12, 30, 56, 66, 80, 200])
def test_the_live_display_fits_any_window(width):
    tracker = Tracker(time.perf_counter())
    for length in range(3, 21):
        tracker(progress.level(length), 1, 2, 1_000_000)
    console = Console(file=io.StringIO(), width=width)
    console.print(terminal.stages_drawn(tracker, width, 6))
    *stages, _ = lines = console.file.getvalue().splitlines()
    assert len(lines) < 6
    assert max(map(cell_len, lines)) < width
    assert "50%" in stages[-1]
    assert ("1,000,000 itemsets" in stages[-1]) == (width > 30)


def test_wide_characters_align(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    row = {"rank": 1, "item": "jam", "confidence": 0.5, "lift": 2.0, "antecedent": ["tea"]}
    rows = [row | {"basket": basket} for basket in ("東京の注文", "a")]
    terminal.print_tables({"recommendations": 2, "first_recommendations": rows})
    lines = re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().out).splitlines()
    first, second = (cell_len(line.partition("jam")[0]) for line in lines[-2:])
    assert first == second


def test_a_terminal_is_left_with_the_warning_and_a_table_of_items_as_text(tmp_path):
    write_baskets(tmp_path / "in.dat", [[*ODD, "Tea"], [*ODD, "tea"], ["tea"]])
    line = "mreclat --input in.dat --delimiter space --min_count 2 --max_length 1"
    with launched(line, tmp_path, columns=80, NO_COLOR="1") as session:
        assert session.finish() == 0
    warning, headline, _, _, header, _, *rows, last = (line for line in session.screen if "Compiling" not in line)
    assert warning.startswith("WARNING: Some items differ only in case")
    assert headline == "6 itemsets in at least 2 of 3 baskets"
    assert header.split() == ["count", "support", "items"]
    assert {row.split()[-1] for row in rows} == {*ODD[:3], "\\x1b]0;title\\x07", "\\u202eevil", "tea"}
    assert last.startswith("Finished")
    assert not re.search(r"\x07|\u202e|\x1b\[(\d;)?3\d", session.raw)


def test_a_dumb_terminal_gets_what_a_pipe_gets_without_importing_rich(tmp_path):
    write_baskets(tmp_path / "in.dat", SHOP)
    variables = {"TERM": "dumb", "PYTHONPROFILEIMPORTTIME": "1"}
    with launched("mreclat --input in.dat --min_count 2", tmp_path, columns=80, **variables) as session:
        assert session.finish() == 0
    assert "s] Mining" in session.raw
    assert "\x1b" not in session.raw
    assert not re.search(r"\| +rich\b", session.raw)


def test_ctrl_c_inside_a_kernel_erases_the_live_display(tmp_path):
    write_baskets(tmp_path / "in.dat", ENDLESS)
    # Nothing is listed or written, so the workers hardly leave the search.
    line = "mreclat --input in.dat --min_count 1 --count_only --output out"
    with (tmp_path / "stdout").open("w") as stdout, launched(line, tmp_path, columns=80, stdout=stdout) as session:
        session.wait_for(r"Mining .*\d% .* s +[\d,]+ itemsets")
        session.process.send_signal(signal.SIGINT)
        assert session.finish() == 130
    assert [line for line in session.screen if "Compiling" not in line] == ["Interrupted."]
    assert session.raw.rindex("\x1b[?25h") > session.raw.rindex("\x1b[?25l"), "the cursor is hidden"
    assert (tmp_path / "stdout").read_text() == ""
    assert not (tmp_path / "out/summary.json").exists()


def test_ctrl_c_while_shards_are_written_leaves_no_result(tmp_path):
    write_baskets(tmp_path / "in.dat", ENDLESS)
    with launched("mreclat --input in.dat --min_count 1 --max_results 0 --output out", tmp_path) as session:
        while session.process.poll() is None and len(list(tmp_path.glob("out/_staging/*"))) < 2:
            time.sleep(0.05)
        session.process.send_signal(signal.SIGINT)
        assert session.finish() == 130
    assert "Traceback" not in session.raw
    assert not (tmp_path / "out/summary.json").exists()


@pytest.mark.parametrize(
    ("sign", "variable", "value"),
    [("numpy", "PYTHONPROFILEIMPORTTIME", "1"), ("Compiling", "NUMBA_CACHE_DIR", "cache")],
)
def test_ctrl_c_while_starting_or_compiling(sign, variable, value, tmp_path):
    write_baskets(tmp_path / "in.dat", ENDLESS)
    with launched("mreclat --input in.dat --min_count 1 --count_only", tmp_path, **{variable: value}) as session:
        session.wait_for(sign)
        session.process.send_signal(signal.SIGINT)
        assert session.finish() == 130
    assert "Interrupted." in session.raw
    assert "Traceback" not in session.raw
