"""Seeded basket generators.

python -m benchmarks.generate quest --baskets 3000000 --output t10.dat
python -m benchmarks.generate documents --baskets 1000000 --output documents.dat
"""

import argparse
import inspect
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit

_BASKETS_PER_CHUNK = 50_000
_CELLS_PER_CHUNK = 2_000_000


def quest(
    *,
    baskets: int = 100_000,
    basket_length: int = 10,
    pattern_length: int = 4,
    items: int = 1000,
    patterns: int = 2000,
    seed: int = 1,
) -> Iterator[pa.ListArray]:
    """Market baskets by the method of Agrawal and Srikant (1994).

    In their notation, the first five options are D, T, I, N and L.
    """
    random = np.random.default_rng(seed)
    popularity = _shares(random.exponential(size=items))
    pool: list[np.ndarray] = []
    for length in np.minimum(1 + random.poisson(pattern_length - 1, patterns), items):
        previous = pool[-1] if pool else np.empty(0, np.int64)
        inherited = random.permutation(previous)[: min(length, round(length * random.exponential(0.5)))]
        fresh = random.choice(items, length, replace=False, p=popularity)
        pool.append(np.concatenate([inherited, fresh[~np.isin(fresh, inherited)]])[:length])
    pattern_offsets = np.cumsum([0, *map(len, pool)])
    cumulative_weights = np.cumsum(_shares(random.exponential(size=patterns)))
    corruption = random.normal(0.5, 0.1, patterns).clip(0, 0.95)
    for size in _chunk_sizes(baskets):
        lengths = np.minimum(1 + random.poisson(basket_length - 1, size), items)
        yield _as_sets(
            *_fill_baskets(random, lengths, pattern_offsets, np.concatenate(pool), cumulative_weights, corruption)
        )


def documents(
    *, baskets: int = 100_000, mean_words: int = 217, items: int = 5_000_000, seed: int = 1
) -> Iterator[pa.ListArray]:
    """Documents shaped like WebDocs: log-normal lengths, and Zipf words from a vocabulary of millions."""
    random = np.random.default_rng(seed)
    draw_word = _zipf(random, items, 1.05)
    for size in _chunk_sizes(baskets):
        lengths = _log_normal(random, mean_words, 0.6, size)
        yield _as_sets(np.repeat(np.arange(size), lengths), draw_word(lengths.sum()))


def dense(
    *, baskets: int = 50_000, columns: int = 30, values: int = 4, kinds: int = 40, noise_percent: int = 5, seed: int = 1
) -> Iterator[pa.ListArray]:
    """A categorical table whose rows are noisy copies of a few kinds, so that many are equal or nearly so."""
    random = np.random.default_rng(seed)
    odds = random.uniform(0.45, 0.95, columns)

    def draw(rows: int) -> np.ndarray:
        return np.minimum(random.geometric(odds, (rows, columns)), values) - 1

    originals, popularity = draw(kinds), _shares(1 / np.arange(1, kinds + 1) ** 0.5)
    for size in _chunk_sizes(baskets):
        copies = originals[random.choice(kinds, size, p=popularity)]
        cells = np.where(random.random(copies.shape) < noise_percent / 100, draw(size), copies)
        yield _as_sets(np.arange(size).repeat(columns), (cells + values * np.arange(columns)).ravel())


def orders(
    *, baskets: int = 100_000, items: int = 4000, long_baskets: int = 30, long_length: int = 800, seed: int = 1
) -> Iterator[pa.ListArray]:
    """Short Quest baskets, and among them a few very long ones, as when wholesalers order from a shop."""
    yield from quest(baskets=baskets - long_baskets, items=items, seed=seed)
    random = np.random.default_rng(seed)
    popularity = _shares(random.exponential(size=items))
    long = [random.choice(items, long_length, replace=False, p=popularity) for _ in range(long_baskets)]
    yield _as_sets(np.arange(long_baskets).repeat(long_length), np.concatenate(long))


def clicks(
    *, baskets: int = 100_000, items: int = 1_000_000, sections: int = 500, mean_clicks: int = 9, seed: int = 1
) -> Iterator[pa.ListArray]:
    """Visits to a web site, of log-normal length. Sections, and the pages in each, have Zipf popularity.

    A click follows one of its page's links, picks another page of the section, or leaves for another section.
    """
    random = np.random.default_rng(seed)
    per_section, links_per_page, spread = items // sections, 4, 1.0
    draw_section, draw_place = _zipf(random, sections, 1.1), _zipf(random, per_section, 1.0)
    draw_link = _zipf(random, links_per_page, 1.5)
    linked_places = draw_place(items * links_per_page).reshape(items, links_per_page)
    for size in _chunk_sizes(baskets):
        lengths = _log_normal(random, mean_clicks, spread, size)
        visits, section, place = np.arange(size), draw_section(size), draw_place(size)
        tids, pages = [], []
        while len(visits):
            tids.append(visits)
            pages.append(place * sections + section)
            move = random.random(len(visits))
            place = np.where(move < 0.6, linked_places[pages[-1], draw_link(len(visits))], draw_place(len(visits)))
            section = np.where(move < 0.85, section, draw_section(len(visits)))
            stays = lengths[visits] > len(tids)
            visits, section, place = visits[stays], section[stays], place[stays]
        yield _as_sets(np.concatenate(tids), np.concatenate(pages))


def catalogue(
    *, baskets: int = 100_000, items: int = 60_000, mean_items: int = 10, tilt_percent: int = 100, seed: int = 1
) -> Iterator[pa.ListArray]:
    """Baskets of log-normal length over items of Zipf popularity, shaped like FIMI's retail data."""
    random = np.random.default_rng(seed)
    draw_item = _zipf(random, items, tilt_percent / 100)
    for size in _chunk_sizes(baskets):
        lengths = _log_normal(random, mean_items, 0.6, size)
        yield _as_sets(np.repeat(np.arange(size), lengths), draw_item(lengths.sum()))


def bundles(
    *, baskets: int = 100_000, items: int = 200_000, bundle_length: int = 4, mean_bundles: int = 3, seed: int = 1
) -> Iterator[pa.ListArray]:
    """Baskets made of overlapping bundles, each bought with a few items missing.

    Popularity is flat enough for most of a large catalogue to be frequent, and baskets can be of any length.
    """
    random = np.random.default_rng(seed)
    contents = random.integers(items, size=(items // bundle_length, bundle_length))
    draw_bundle = _sampler(random, random.exponential(size=len(contents)))
    for size in _chunk_sizes(baskets, max(1, _CELLS_PER_CHUNK // (bundle_length * mean_bundles))):
        tids = np.arange(size).repeat(1 + random.poisson(mean_bundles - 1, size))
        is_bought = random.random((len(tids), bundle_length)) < 0.85
        is_bought[:, 0] = True
        yield _as_sets(tids.repeat(is_bought.sum(axis=1)), contents[draw_bundle(len(tids))][is_bought])


def write_baskets(chunks: Iterable[pa.ListArray], path: Path) -> None:
    """Writes one basket a line, with blanks between its items."""
    partial = path.with_name(f"_{path.name}")
    with partial.open("w") as file:
        for chunk in chunks:
            lines = pc.binary_join(chunk.cast(pa.list_(pa.string())), " ")
            file.write("\n".join(lines.to_pylist()) + "\n")
    partial.replace(path)


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum()


def _sampler(random: np.random.Generator, weights: np.ndarray) -> Callable[[int], np.ndarray]:
    """A function that draws so many indices, in proportion to their weights."""
    bounds = np.cumsum(_shares(weights))[:-1]
    return lambda size: np.searchsorted(bounds, random.random(size))


def _zipf(random: np.random.Generator, ranks: int, exponent: float) -> Callable[[int], np.ndarray]:
    return _sampler(random, np.arange(1, ranks + 1) ** -exponent)


def _log_normal(random: np.random.Generator, mean: int, spread: float, size: int) -> np.ndarray:
    return np.ceil(random.lognormal(np.log(mean) - spread**2 / 2, spread, size)).astype(np.int64)


def _chunk_sizes(baskets: int, most: int = _BASKETS_PER_CHUNK) -> Iterator[int]:
    return (min(most, baskets - done) for done in range(0, baskets, most))


def _as_sets(tids: np.ndarray, items: np.ndarray) -> pa.ListArray:
    """Sorts each basket and drops its repeats, as the FIMI files do."""
    keys = np.sort(tids << 32 | items)
    keys = keys[np.diff(keys, prepend=-1) > 0]
    offsets = np.concatenate([[0], np.cumsum(np.bincount(keys >> 32))])
    return pa.ListArray.from_arrays(offsets, keys & 0xFFFFFFFF)


@njit(cache=True)
def _fill_baskets(
    random: np.random.Generator,
    lengths: np.ndarray,
    pattern_offsets: np.ndarray,
    pattern_items: np.ndarray,
    cumulative_weights: np.ndarray,
    corruption: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    tids, items = [], []
    waiting = pattern_items[:0]
    for tid, length in enumerate(lengths):
        filled = 0
        while filled < length:
            while len(waiting) == 0:
                pattern = np.searchsorted(cumulative_weights[:-1], random.random())
                waiting = pattern_items[pattern_offsets[pattern] : pattern_offsets[pattern + 1]]
                while len(waiting) and random.random() < corruption[pattern]:
                    waiting = np.delete(waiting, random.integers(0, len(waiting)))
            # A pattern that does not fit goes in anyway half of the time, and otherwise opens the next basket.
            if filled and filled + len(waiting) > length and random.random() < 0.5:
                break
            for item in waiting:
                tids.append(tid)
                items.append(item)
            filled += len(waiting)
            waiting = waiting[:0]
    return np.array(tids), np.array(items)


def main() -> None:
    generators: dict[str, Callable[..., Iterator[pa.ListArray]]] = {
        kind.__name__: kind for kind in (quest, documents, dense, orders, clicks, catalogue, bundles)
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    kinds = parser.add_subparsers(dest="kind", required=True)
    for name, generator in generators.items():
        kind = kinds.add_parser(name, description=generator.__doc__)
        kind.add_argument("--output", type=Path, required=True)
        for option in inspect.signature(generator).parameters.values():
            kind.add_argument(f"--{option.name}", type=int, default=option.default, help="default: %(default)s")
    options = vars(parser.parse_args())
    generator, output = generators[options.pop("kind")], options.pop("output")
    write_baskets(generator(**options), output)


if __name__ == "__main__":
    main()
