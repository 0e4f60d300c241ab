import itertools
import random

import pytest

from transforms import text
from transforms.kernels.arrays import with_slack
from transforms.kernels.columns import split_columns
from transforms.kernels.dictionary import Dictionary
from transforms.kernels.grouping import NOT_A_NUMBER, whole_numbers
from transforms.kernels.plain_text import plain_baskets
from transforms.kernels.tokenizer import Syntax

BLANKS = Syntax(ord(" "), ord("\t"), False)


@pytest.mark.parametrize("longest", [3, 40, 9000])
def test_plain_text_gives_the_words_of_each_line(longest):
    rng, dictionary = random.Random(longest), Dictionary()
    for _ in range(2):  # The second time, the dictionary knows most words.
        words = [str(number) * rng.choice([1, 1, 2, 5]) for number in range(3000)]
        lines = [rng.choices(words, k=rng.randrange(longest)) for _ in range(40_000 // longest)]
        data = "".join(rng.choice([" ", "\t", "  "]).join(line) + rng.choice(["\n", " \r\n", "\r"]) for line in lines)
        offsets, codes = plain_baskets(with_slack(data.encode()), BLANKS, b",;", dictionary.add)
        found = text.to_arrow(dictionary.texts).take(codes).to_pylist()
        assert [found[start:stop] for start, stop in itertools.pairwise(offsets)] == [*filter(None, lines)]


@pytest.mark.parametrize("odd", ["\0", "\v", "é", ",", ";"])
@pytest.mark.parametrize("before", [0, 31, 4095, 20_000])
def test_text_is_not_plain_wherever_its_odd_byte_lies(odd, before):
    data = with_slack(("a\n" * before + f"b{odd}\n").encode())
    assert plain_baskets(data, BLANKS, b",;", Dictionary().add) is None


@pytest.mark.parametrize("width", [1, 2, 5])
def test_columns_are_split_unless_a_line_is_ragged(width):
    rng = random.Random(width)
    rows = [["x" * rng.choice([0, 1, 17, 80]) for _ in range(width)] for _ in range(500)]
    data = "".join(",".join(row) + rng.choice(["\n", "\r\n", "\n\n"]) for row in rows)
    wanted, rows = sorted({0, width - 1}), [row for row in rows if row != [""]]
    for position, (ends, cells) in zip(
        wanted, split_columns(with_slack(data.encode()), 44, width, wanted), strict=True
    ):
        found = [bytes(cells[start:stop]).decode() for start, stop in itertools.pairwise(ends)]
        assert found == [row[position] for row in rows]
    for ragged in ["x," * width + "\n", *["x\n"] * (width > 1)]:
        assert split_columns(with_slack((data + ragged + data).encode()), 44, width, wanted) is None


def test_whole_numbers_of_every_length():
    numbers = [0, *(int("9182736450" * 2) // 10**digits for digits in range(2, 20))]
    others = [
        "",
        "01",
        "1" * 19,
        *(f"{'1' * at}{odd}{'1' * after}" for odd in "/: é-" for at in (0, 7, 8, 16) for after in (0, 1)),
    ]
    found = whole_numbers(text.from_arrow(text.strings([*map(str, numbers), *others])))
    assert found.tolist() == numbers + [NOT_A_NUMBER] * len(others)
