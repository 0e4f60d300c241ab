import bz2
import csv
import gzip
import io
import os
import random
from collections import Counter

import pyarrow as pa
import pytest

from tests.running import collect
from tests.tables import as_csv, normal, read, read_directly, save
from transforms import ReadBaskets, UserError
from transforms.io.files import find_files
from transforms.io.input_options import InputOptions
from transforms.io.splitting import Splitter
from transforms.io.text import ranges, stream
from transforms.io.text.lines import Dialect

CART = [["thé", "007", "a-much-longer-item-name"], ["NA"], ["7", "thé", "1E5"], ['6"', "@x"]]
TEXT = "".join(" ".join(basket) + "\n" for basket in CART)


def read_bytes(tmp_path, data, name="in.dat", **options):
    return read_directly(save(tmp_path / name, data), **options)


SAVED = {
    "plain": TEXT,
    "BOM": "\ufeff" + TEXT,
    "CRLF": TEXT.replace("\n", "\r\n"),
    "CR": TEXT.replace("\n", "\r"),
    "no last line end": TEXT.rstrip(),
    "tabs and runs of blanks": TEXT.replace(" ", " \t ").replace("\n", " \n "),
    "empty lines": "\n \n" + TEXT.replace("\n", "\n\n\xa0\n\f\n"),
    "decomposed accent": TEXT.replace("é", "e\u0301", 1),
    "no-break spaces": TEXT.replace(" ", "\xa0", 1).replace(" ", "\u3000", 1),
    "repeated item": TEXT.replace("NA", "NA NA"),
    "joined files with BOMs": TEXT.replace("\n", "\n\ufeff"),
}


@pytest.mark.parametrize("block_bytes", [1, 5, 1000])
@pytest.mark.parametrize("saved", SAVED)
def test_files_as_people_save_them(saved, block_bytes, tmp_path):
    assert read_bytes(tmp_path, SAVED[saved].encode(), block_bytes=block_bytes) == normal(CART)
    assert read_bytes(tmp_path, gzip.compress(SAVED[saved].encode()), "in.txt.gz", block_bytes=block_bytes) == normal(
        CART
    )


COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "zst": lambda data: pa.compress(data, "zstd", asbytes=True)}


@pytest.mark.parametrize("extension", COMPRESSORS)
def test_compressed_members_are_joined(extension, tmp_path):
    assert read_bytes(tmp_path, COMPRESSORS[extension](TEXT.encode()) * 2, f"in.DAT.{extension}") == normal(CART * 2)


@pytest.mark.parametrize("extension", COMPRESSORS)
@pytest.mark.parametrize("damage", [lambda data: data[:-5], lambda _: TEXT.encode()], ids=["cut short", "plain"])
def test_refuses_a_broken_compressed_file(extension, damage, tmp_path):
    with pytest.raises(UserError, match=rf"in\.dat\.{extension} is not a whole"):
        read_bytes(tmp_path, damage(COMPRESSORS[extension](TEXT.encode())), f"in.dat.{extension}")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-8-sig"])
def test_named_encodings(encoding, tmp_path):
    assert read_bytes(tmp_path, TEXT.encode(encoding), encoding=encoding, block_bytes=7) == normal(CART)


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize(
    ("name", "pack", "options"),
    [("in.dat", bytes, {}), ("in.dat.gz", gzip.compress, {}), ("in.dat", bytes, {"encoding": "ascii"})],
)
def test_bad_bytes_are_placed_by_file_and_line(name, pack, options, end, tmp_path):
    data = (b"a b" + end + end) * 1500 + b"th\xe9" + end + b"c" + end
    with pytest.raises(UserError, match=rf"{name}, line 3001: .*--encoding"):
        read_bytes(tmp_path, pack(data), name, block_bytes=999, **options)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le"])
def test_refuses_utf16_that_is_not_named(encoding, tmp_path):
    with pytest.raises(UserError, match=r"line 1: .*--encoding"):
        read_bytes(tmp_path, "a b\n".encode(encoding))


@pytest.mark.parametrize("mark", ",;")
def test_commas_and_semicolons_need_a_word_from_the_user(mark, tmp_path):
    data = f"a\nwhole milk{mark} jam\n".encode()
    with pytest.raises(UserError, match=f"line 2: .*--delimiter '{mark}'"):
        read_bytes(tmp_path, data)
    assert read_bytes(tmp_path, data, delimiter=mark) == [["a"], ["jam", "whole milk"]]
    assert read_bytes(tmp_path, data, delimiter="space") == [["a"], ["jam", f"milk{mark}", "whole"]]


@pytest.mark.parametrize("seed", range(6))
def test_quoted_cells_equal_the_csv_module(seed, tmp_path):
    rng = random.Random(seed)
    items = ["a", "b,c", 'say "hi"', '"', "two\nlines", "x\r\ny", "é", "'", "long " * 30 + "end"]
    baskets = [rng.sample(items, rng.randint(1, 5)) for _ in range(200)]
    file = io.StringIO()
    csv.writer(file, quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])).writerows([*baskets, ["", " "]])
    found = read_bytes(tmp_path, file.getvalue().encode(), delimiter=",", block_bytes=rng.choice([50, 700, 1 << 20]))
    assert found == normal(baskets)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("other", ["tea", "two\nlines"])
def test_a_sample_has_whole_baskets_from_all_of_a_file(other, end, tmp_path):
    content = as_csv([["", number, other] for number in range(4000)], lineterminator="\r\n").replace("\r\n", end)
    (file,) = find_files([str(save(tmp_path / "in.csv", content))], None)
    (whole,) = Splitter(file, "in.csv", InputOptions(header=False)).pieces()
    assert normal(whole.sampled(1, 0)) == normal(whole)
    sample = list(whole.sampled(0.1, 5))
    assert sample == list(whole.sampled(0.1, 5)) != list(whole.sampled(0.1, 6))
    assert {basket[1] for basket in sample} == {other}
    quarters = Counter(int(basket[0]) // 1000 for basket in sample)
    assert all(65 < quarters[quarter] < 135 for quarter in range(4))


@pytest.mark.parametrize("seed", range(24))
def test_stretches_of_a_file_are_cut_apart_and_miss_no_row(seed, tmp_path, monkeypatch):
    for name, value in [("STRETCH_BYTES", 300), ("LONGEST_LINE", 100), ("_PEEK_BYTES", 8)]:
        monkeypatch.setattr(ranges, name, value)
    rng = random.Random(seed)
    awkward = rng.sample(["x\ny", "\n,\n", '"', "1,a\n2,b\n3,c\n4,d", '\n"', ",", "\n"], seed % 4)
    rows = [[key, rng.choice(["a", "b", *awkward]), rng.choice(["c", *awkward])] for key in range(300)]
    path = save(tmp_path / "in.csv", "\ufeff" + as_csv([["order", "p", "q"], *rows], lineterminator="\r\n"))
    wanted = normal(filter(None, map(str.strip, row[1:])) for row in rows)
    reader = read if seed == 3 else read_directly
    assert reader(path, item_column=["p", "q"], block_bytes=90) == wanted
    plain = save(tmp_path / "in.dat", "title\n" + "".join(f"{key} a\n" for key in range(300)))
    assert read_directly(plain, skip_rows=seed % 2, header=False) == normal(
        [["title"], *([str(key), "a"] for key in range(300))][seed % 2 :]
    )


def test_a_quote_inside_a_cell_is_text(tmp_path):
    assert read_bytes(tmp_path, b'6" pot,8" pan\n', delimiter=",") == [['6" pot', '8" pan']]


@pytest.mark.parametrize(("line", "cause"), [(b'"b,c\nd\n', "never closed"), (b'"b"c,d\n', "text follows")])
def test_refuses_broken_quotes(line, cause, tmp_path):
    with pytest.raises(UserError, match=f"line 2: .*{cause}"):
        read_bytes(tmp_path, b"a\n" + line, delimiter=",")


def test_spmf_names(tmp_path):
    data = b"@CONVERTED_FROM_TEXT\n@ITEM=1=green tea, loose\n@ITEM=2=jam\n# a remark\n1 2\n2 3\n"
    assert read_bytes(tmp_path, data, "in.txt", block_bytes=9) == [["3", "jam"], ["green tea, loose", "jam"]]
    assert read_bytes(tmp_path, b"@ann #tag\n#tag\n", "in.txt") == [["#tag"], ["#tag", "@ann"]]


@pytest.mark.parametrize(("name", "pack"), [("in.dat", bytes), ("in.dat.gz", gzip.compress)])
def test_refuses_a_line_past_the_limit(name, pack, tmp_path, monkeypatch):
    for module in (ranges, stream):
        monkeypatch.setattr(module, "LONGEST_LINE", 1000)
    with pytest.raises(UserError, match="line 2: the line is longer"):
        read_bytes(tmp_path, pack(b"a\n" + b"b " * 5000 + b"\n"), name, block_bytes=100)


def test_a_long_line_is_not_searched_again_for_each_chunk(monkeypatch):
    searched, search = [], stream.last_line_end
    monkeypatch.setattr(
        stream, "last_line_end", lambda data, dialect: searched.append(len(data)) or search(data, dialect)
    )
    chunks = [b"a "] * 5000 + [b"\nb", b"\n"]
    lines = stream.whole_lines(iter(chunks), Dialect(), "in.dat")
    assert [basket for part in lines for basket in part] == [["a"], ["b"]]
    assert sum(searched) < 3 * len(b"".join(chunks))


def test_refuses_a_file_that_changes_between_passes(tmp_path):
    (tmp_path / "in.dat").write_text("a b\n")
    (block,) = collect(lambda p: p | ReadBaskets(tmp_path / "in.dat"))
    (tmp_path / "in.dat").write_text("a b\nc\n")
    with pytest.raises(UserError, match="changed while"):
        list(block)


@pytest.fixture
def tree(tmp_path):
    root = tmp_path / "data [1]"
    for name in ["a.dat", "b[1].dat", "sub/c.txt", "_d.dat", ".e.dat", "_sub/f.dat", "out/g.dat"]:
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(os.path.basename(name).strip("._")[0])
    (root / "empty").touch()
    (root / "sub/loop").symlink_to(root)
    return root


@pytest.mark.parametrize(
    ("inputs", "wanted"),
    [
        ([""], "abc"),
        (["b[1].dat"], "b"),
        (["*.dat"], "ab"),
        (["_*.dat"], "d"),
        (["*/?.*"], "c"),
        (["a.dat", "./a.dat", "sub/loop/a.dat", "*.dat"], "ab"),
        (["_d.dat", "_sub"], "df"),
    ],
)
def test_folders_and_globs(inputs, wanted, tree):
    assert read([f"{tree}/{name}" for name in inputs], skip_folder=str(tree / "out")) == [[item] for item in wanted]


def test_refuses_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "in.dat")
    with pytest.raises(UserError, match="is a pipe"):
        read(tmp_path / "in.dat")


def test_an_unknown_extension_needs_a_file_type(tmp_path):
    with pytest.raises(UserError, match=r"part-0 .*--file_type"):
        read_bytes(tmp_path, b"a b\n", "part-0")
    assert read(tmp_path / "part-0", file_type="dat") == [["a", "b"]]
