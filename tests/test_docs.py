import re
import shlex
import shutil
import subprocess

import pytest

from tests.running import ROOT, python

RUNNABLE = [
    "README.md",
    *(f"docs/{name}.md" for name in ("walkthrough", "thresholds", "migrating", "rules", "after", "segments", "report")),
]
PAGES = sorted(str(path.relative_to(ROOT)) for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
EXAMPLE = re.compile(
    r"(?<!<!-- not run -->\n)^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL
)


def run_line(line, command):
    """Standard output. Only `./run` starts a real process, since start-up would be most of the time."""
    match shlex.split(line, comments=True):
        case ["./run", "pytest"]:
            return ""
        case ["./run", *arguments]:
            done = python("-m", *arguments, cwd=".")
            assert done.returncode == 0, done.stderr
            return done.stdout
        case ["python", "-m", module, *arguments]:
            return command(shlex.join([module.removeprefix("pipelines."), *arguments])).stdout
        case ["head", *arguments]:
            return subprocess.check_output(["head", *arguments], text=True)
    raise AssertionError(f"This test does not know how to run: {line}")


def outputs_of(page, command, capsys):
    """Each example's code, what it prints, and what the page says that it prints."""
    names = {}
    for language, code, shown in EXAMPLE.findall((ROOT / page).read_text(encoding="utf-8")):
        if language == "python":
            exec(compile(code, page, "exec"), names)
            yield code, capsys.readouterr().out, shown
        else:
            yield code, "".join(run_line(line, command) for line in code.replace("\\\n", "").splitlines()), shown


@pytest.mark.parametrize("page", RUNNABLE)
def test_examples_run_and_print_what_the_page_shows(page, command, capsys, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    outputs = list(outputs_of(page, command, capsys))
    assert outputs
    for code, printed, shown in outputs:
        if shown.endswith("\n...\n"):
            assert printed.startswith(shown.removesuffix("...\n")), code
        elif shown:
            assert printed == shown, code
        for name in re.findall(r"[\w/]+\.html", code):
            assert (tmp_path / name).stat().st_size


def prose_of(path):
    return re.sub(r"^```.*?^```", "", path.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors_in(path):
    headings = re.findall(r"^#+ (.*)", prose_of(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_lead_somewhere(page):
    for name, anchor in re.findall(r"]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose_of(ROOT / page)):
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), name
        assert not anchor or anchor in anchors_in(target), f"{name}#{anchor}"


def test_the_readme_links_to_every_page():
    readme = prose_of(ROOT / "README.md")
    assert [page for page in PAGES if f"]({page})" not in readme] == ["README.md"]


def test_the_example_orders_are_what_their_script_makes():
    assert python("examples/make_orders.py").stdout == (ROOT / "examples/orders.csv").read_text()
