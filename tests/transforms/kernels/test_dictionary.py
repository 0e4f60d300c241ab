import random

import numpy as np

from transforms import text
from transforms.kernels.dictionary import ABSENT, BUCKETS, Dictionary, buckets_of


def texts(names):
    return text.from_arrow(text.strings(names))


def random_names(seed, count):
    rng = random.Random(seed)
    return ["".join(rng.choices("ab\0é", k=rng.choice([0, 1, 6, 7, 8, 9, 15, 16, 17, 40]))) for _ in range(count)]


def test_numbers_strings_by_first_sight_as_it_grows():
    dictionary, wanted = Dictionary(), {}
    for seed in range(3):
        names = random_names(seed, 20_000)
        codes = dictionary.add(*texts(names).spans)
        assert codes.tolist() == [wanted.setdefault(name, len(wanted)) for name in names]
    assert text.to_arrow(dictionary.texts).to_pylist() == list(wanted)

    others = random_names(9, 5000)
    assert dictionary.find(*texts(others).spans).tolist() == [wanted.get(name, ABSENT) for name in others]
    assert len(dictionary) == len(wanted)


def test_a_sieve_admits_the_strings_of_its_buckets():
    spans = texts([f"item{number}" for number in range(7000)]).spans
    buckets = buckets_of(*spans)
    assert np.bincount(buckets % 7).min() > 900
    codes = Dictionary(np.arange(BUCKETS) % 7 == 0).add(*spans)
    assert (codes != ABSENT).tolist() == (buckets % 7 == 0).tolist()


def test_a_vocabulary_keeps_its_order_and_gives_other_strings_their_bucket():
    names, others = [*dict.fromkeys(random_names(1, 9000))], [f"{number}" * (1 + number % 4) for number in range(3000)]
    dictionary = Dictionary.of(texts(names))
    assert dictionary.find(*texts(names).spans).tolist() == [*range(len(names))]
    assert text.to_arrow(dictionary.texts).to_pylist() == names
    codes = dictionary.find_or_bucket(*texts(others + names).spans)
    assert codes.tolist() == [*(len(names) + buckets_of(*texts(others).spans)), *range(len(names))]
