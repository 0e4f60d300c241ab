"""The live display and the tables, drawn with Rich. Every string goes in as `Text`, so that none is read as markup."""

import contextlib
import logging
import sys
from collections.abc import Iterator
from typing import Any, TextIO

from rich import box
from rich.cells import cell_len
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from pipelines.cli.display import Section, duration, sections_of
from pipelines.cli.tracker import StageState, Tracker

_MOST_STAGES_SHOWN = 10
_NAME_WIDTH, _SHARE_WIDTH, _TIME_WIDTH, _RESULTS_WIDTH = 18, 5, 8, 28
_BAR_WIDTHS = 8, 30
_ECHO_WIDTH = 3  # A typed ^C must not wrap the last line, or the display could not be erased.
_GAP_WIDTH, _LEAST_TEXT_WIDTH = 3, 16


@contextlib.contextmanager
def live_display(tracker: Tracker) -> Iterator[None]:
    """Whatever else goes to standard error is printed above it. It is erased at the end."""
    console, stderr = Console(file=sys.stderr, force_terminal=True, soft_wrap=True), sys.stderr
    live = Live(
        console=console,
        get_renderable=lambda: stages_drawn(tracker, *console.size),
        refresh_per_second=8,
        transient=True,
        redirect_stdout=False,
    )
    with live:
        console.show_cursor()  # A process that is killed or suspended could not bring it back.
        _redirect_logs(stderr, sys.stderr)
        try:
            yield
        finally:
            _redirect_logs(sys.stderr, stderr)


def _redirect_logs(old: TextIO, new: TextIO) -> None:
    for handler in logging.getLogger().handlers:
        if isinstance(handler, logging.StreamHandler) and handler.stream is old:
            handler.setStream(new)


def stages_drawn(tracker: Tracker, width: int, height: int) -> RenderableType:
    """A line for each recent stage, then the time. A narrow window loses the bar, then the times, then the results."""
    room = width - _ECHO_WIDTH - _NAME_WIDTH - _SHARE_WIDTH
    bar_width = min(room - _TIME_WIDTH - _RESULTS_WIDTH, _BAR_WIDTHS[1])
    widths = {
        "name": _NAME_WIDTH + min(room, 0),
        "bar": bar_width if bar_width >= _BAR_WIDTHS[0] else 0,
        "share": _SHARE_WIDTH,
        "time": _TIME_WIDTH if room >= _TIME_WIDTH + _RESULTS_WIDTH else 0,
        "results": _RESULTS_WIDTH if room >= _RESULTS_WIDTH else 0,
    }
    shown = {name: width for name, width in widths.items() if width > 0}
    grid = Table.grid(*(Column(width=width, no_wrap=True) for width in shown.values()))
    states = tracker.states()[-max(1, min(_MOST_STAGES_SHOWN, height - 2)) :]
    for state in states:
        cells = _cells_of(state)
        grid.add_row(*(cells[name] for name in shown), style="dim" if state.ended else "")
    words = f"{'Elapsed' if states or tracker.engine_line else 'Starting'} {duration(tracker.seconds)}"
    clock = Text(". ".join(filter(None, [words, tracker.engine_line])), "dim")
    clock.truncate(max(width - _ECHO_WIDTH, 1))
    return Group(grid, clock)


def _cells_of(state: StageState) -> dict[str, RenderableType]:
    share = state.share
    return {
        "name": Text(state.stage.name, "" if state.ended else "bold"),
        "bar": ProgressBar(
            None if share is None else 1, share or 0, complete_style="cyan", finished_style="green", pulse_style="cyan"
        ),
        "share": Text("" if share is None else f"{share:.0%}".rjust(_SHARE_WIDTH)),
        "time": Text(duration(state.seconds).rjust(_TIME_WIDTH)),
        "results": Text(f"  {state.results}"),
    }


def print_tables(summary: dict[str, Any]) -> None:
    console = Console(file=sys.stdout, force_terminal=True)
    for number, section in enumerate(sections_of(summary)):
        if number:
            console.line()
        for position, line in enumerate(section.lines):
            console.print(Text(line, "" if position else "bold"))
        if section.rows:
            console.line()
            console.print(_table_of(section, console.width))


def _table_of(section: Section, width: int) -> RenderableType:
    """Text wraps and figures are never cut. Where that leaves the text no room, it goes under its figures."""
    *figure_columns, _ = zip(section.header, *section.rows, strict=True)
    if sum(max(map(cell_len, column)) + _GAP_WIDTH for column in figure_columns) + _LEAST_TEXT_WIDTH > width:
        return Group(*(_stacked(section.header, row) for row in section.rows))
    figures = [Column(Text(name), justify="right", no_wrap=True) for name in section.header[:-1]]
    words = Column(Text(section.header[-1]), overflow="fold")
    table = Table(*figures, words, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, header_style="bold")
    for *cells, text in section.rows:
        table.add_row(*map(Text, cells), Text(text, "cyan"))
    return table


def _stacked(header: tuple[str, ...], row: tuple[str, ...]) -> Text:
    figures = ", ".join(f"{name} {cell}" for name, cell in zip(header[:-1], row[:-1], strict=True))
    return Text.assemble((row[-1], "cyan"), f"\n  {figures}")
