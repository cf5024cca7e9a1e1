"""Labelled data of our own making. Label 0 marks noise, which no score counts."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.spatial import KDTree
from sklearn.datasets import make_blobs, make_moons

Labelled = tuple[Any, np.ndarray]


def pack(groups: list[np.ndarray], rng: Generator, noise: float = 0.0) -> Labelled:
    """Stack the groups, add uniform noise over their box, and shuffle."""
    X = np.vstack(groups)
    y = np.arange(1, len(groups) + 1).repeat([len(group) for group in groups])
    scatter = rng.uniform(X.min(axis=0), X.max(axis=0), (int(noise * len(X)), X.shape[1]))
    order = rng.permutation(len(X) + len(scatter))
    return np.vstack([X, scatter])[order], np.r_[y, np.zeros(len(scatter), int)][order]


def centres(rng: Generator, k: int, d: int, gap: float) -> np.ndarray:
    """Random centres, packed about as closely as the least distance `gap` allows."""
    found, side = np.empty((0, d)), gap * k ** (1 / d)
    while len(found) < k:
        side *= 1.0005
        candidate = rng.uniform(0, side, d)
        if (np.linalg.norm(found - candidate, axis=1) > gap).all():
            found = np.vstack([found, candidate])
    return found


def rotation(rng: Generator, d: int) -> np.ndarray:
    return np.linalg.qr(rng.normal(size=(d, d)))[0]


def skew_t(rng: Generator, n: int, d: int) -> np.ndarray:
    z = rng.normal(size=(n, d))
    z[:, 0] = 1.5 * abs(z[:, 0])
    return z / np.sqrt(rng.chisquare(4, (n, 1)) / 4) @ rotation(rng, d)


def arc(angle: np.ndarray, radius: Any = 1.0) -> np.ndarray:
    return np.c_[radius * np.cos(angle), radius * np.sin(angle)]


def blobs(rng: Generator, n: int, d: int) -> Labelled:
    X, y = make_blobs(n, n_features=d, centers=10, random_state=rng.integers(10**6))
    return X, y + 1


def skewed(rng: Generator, n: int, d: int) -> Labelled:
    sizes = rng.multinomial(n, np.array([16, 8, 4, 2, 1, 1]) / 32)
    places = centres(rng, 6, d, 10)
    return pack([c + skew_t(rng, m, d) for c, m in zip(places, sizes, strict=True)], rng)


def curves(rng: Generator, n: int, d: int) -> Labelled:
    """Two moons inside two rings, turned into d columns, with 5% background."""
    m = round(n / 4.2)
    half, whole = rng.uniform(0, np.pi, (2, m)), rng.uniform(0, 2 * np.pi, (2, m))
    flat = [arc(half[0]) - [0.5, 0.25], [0.5, 0.25] - arc(half[1])]
    flat += [arc(whole[0], 2.4), arc(whole[1], 3.3)]
    turn = rotation(rng, d)[:2]
    return pack([shape @ turn + rng.normal(0, 0.06, (m, d)) for shape in flat], rng, 0.05)


def embeddings(rng: Generator, n: int, d: int) -> Labelled:
    """Unit vectors in single precision: 30 topics, with 24 directions of style that all share."""
    topic = rng.integers(30, size=n)
    topics = 0.6 * rng.standard_normal((30, d), np.float32)
    styles = 0.15 * rng.standard_normal((24, d), np.float32)
    X = rng.standard_normal((n, d), np.float32)
    for start in range(0, n, 50_000):
        block = X[start : start + 50_000]
        block += topics[topic[start : start + 50_000]]
        block += rng.standard_normal((len(block), 24), np.float32) @ styles
        block /= np.linalg.norm(block, axis=1, keepdims=True)
    return X, topic + 1


def cytometry(rng: Generator, n: int, d: int) -> Labelled:
    """Twelve populations of unequal size, each positive for about a third of the markers."""
    population = rng.choice(12, n, p=rng.dirichlet(np.full(12, 2)))
    is_positive = (rng.random((12, d)) < 0.3)[population]
    return rng.normal(3 * is_positive, np.where(is_positive, 0.6, 0.35)), population + 1


SCALABLE = {
    "blobs": blobs,
    "skewed": skewed,
    "curves": curves,
    "embeddings": embeddings,
    "cytometry": cytometry,
}


def round_groups(rng: Generator) -> Labelled:
    k, m = rng.choice([2, 3, 5, 8, 15, 30]), rng.choice([40, 100, 250])
    return pack([c + rng.normal(size=(m, 2)) for c in centres(rng, k, 2, rng.uniform(3.5, 6))], rng)


def ellipses(rng: Generator) -> Labelled:
    d = rng.choice([2, 2, 3, 5])
    groups = [
        c + rng.normal(0, rng.uniform(0.4, 1.4, d), (rng.integers(50, 500), d)) @ rotation(rng, d)
        for c in centres(rng, rng.integers(2, 9), d, rng.uniform(4.5, 7))
    ]
    return pack(groups, rng)


def heavy_tails(rng: Generator) -> Labelled:
    d = rng.choice([2, 3, 5, 8])
    places = centres(rng, rng.integers(2, 7), d, 7)
    return pack([c + skew_t(rng, int(np.exp(rng.uniform(4, 7))), d) for c in places], rng)


def idle_columns(rng: Generator) -> Labelled:
    d = rng.choice([4, 6, 10])
    places = centres(rng, rng.integers(2, 7), d, rng.uniform(4.5, 7))
    X, y = pack([c + rng.normal(size=(rng.integers(50, 250), d)) for c in places], rng)
    return np.c_[X, rng.normal(size=(len(X), rng.choice([0, 3, 10])))], y


def unequal_spreads(rng: Generator) -> Labelled:
    groups = [
        c + rng.normal(0, np.exp(rng.uniform(-1.8, 0.4)), (rng.integers(40, 400), 2))
        for c in centres(rng, rng.integers(2, 6), 2, 4.5)
    ]
    return pack(groups, rng, rng.choice([0, 0.05]))


def rings(rng: Generator) -> Labelled:
    m, blur = rng.choice([200, 500, 1500]), rng.uniform(0.03, 0.12)
    groups = [
        arc(rng.uniform(0, 2 * np.pi, m), i + 0.6) + rng.normal(0, blur, (m, 2))
        for i in range(rng.integers(2, 4))
    ]
    return pack(groups, rng, rng.choice([0, 0, 0.05]))


def spirals(rng: Generator) -> Labelled:
    k, m, end = rng.integers(2, 4), rng.choice([300, 800]), rng.uniform(6, 10)
    along = np.sqrt(rng.uniform(2, end**2, (k, m)))
    arms = [arc(t + 2 * np.pi * i / k, t) for i, t in enumerate(along)]
    return pack([arm + rng.normal(0, rng.uniform(0.02, 0.15), (m, 2)) for arm in arms], rng)


def moons(rng: Generator) -> Labelled:
    n, blur = int(rng.choice([250, 600, 2000])), rng.uniform(0.04, 0.13)
    X, y = make_moons(n, noise=blur, random_state=rng.integers(10**6))
    return X, y + 1


def slabs(rng: Generator) -> Labelled:
    k, density, groups = rng.integers(3, 9), rng.choice([8, 20, 40]), []
    while len(groups) < k:
        sides = rng.uniform([2, 1], [12, 4])
        slab = rng.uniform(-0.5, 0.5, (int(sides.prod() * density) + 25, 2)) * sides
        slab[:, 1] += rng.choice([0, 1.2]) * np.sin(0.7 * slab[:, 0])
        slab = slab @ rotation(rng, 2) + rng.uniform(0, 7 * k**0.5, 2)
        if not groups or KDTree(np.vstack(groups)).query(slab)[0].min() > 3.2 / density**0.5:
            groups.append(slab)
    return pack(groups, rng, rng.choice([0, 0.1]))


def touching_discs(rng: Generator) -> Labelled:
    m = rng.choice([120, 400])
    discs = [arc(rng.uniform(0, 2 * np.pi, m), np.sqrt(rng.random(m))) for _ in range(3)]
    return pack([disc + np.array([2.1 * i, 0]) for i, disc in enumerate(discs)], rng)


SHAPES: list[Callable[[Generator], Labelled]] = [
    round_groups,
    ellipses,
    heavy_tails,
    idle_columns,
    unequal_spreads,
    rings,
    spirals,
    moons,
    slabs,
    touching_discs,
]


def small_clear_groups(rng: Generator) -> Labelled:
    """Few rows in few columns, where chance leaves gaps inside the groups."""
    d, size = rng.integers(1, 4), rng.integers(15, 120)
    return pack(
        [rng.normal(c, size=(size, d)) for c in centres(rng, rng.integers(2, 5), d, 8)], rng
    )


def diagonal_pair(rng: Generator) -> Labelled:
    """Two normal groups 3.5 deviations apart, with a little of the gap in each of 50 columns."""
    return pack([rng.normal(shift / 50**0.5, size=(1000, 50)) for shift in (0, 3.5)], rng)


def shoulder(rng: Generator) -> Labelled:
    return pack([rng.normal(0, size=(4000, 1)), rng.normal(4.5, size=(1000, 1))], rng)


def tilted_bands(rng: Generator) -> Labelled:
    bands = [rng.normal([0, offset], [25, 1], (300, 2)) for offset in (0, 8)]
    return pack([band @ [[1, 1], [-1, 1]] for band in bands], rng)


def correlated_noise(rng: Generator) -> Labelled:
    X, y = pack([rng.normal(place, size=(300, 2)) for place in ([0, 0], [8, 0], [4, 7])], rng)
    return np.c_[X, rng.normal(size=(900, 40)) + 0.4 * rng.normal(size=(900, 1))], y


def thin_curves(rng: Generator) -> Labelled:
    return curves(rng, 4000, 10)


def few_rows(rng: Generator) -> Labelled:
    return pack([rng.normal(shift / 2, size=(8, 4)) for shift in (0, 10)], rng)


def mostly_zeros(rng: Generator) -> Labelled:
    return pack([np.zeros((800, 1)), rng.normal(10, size=(200, 1))], rng)


def rounded_counts(rng: Generator) -> Labelled:
    return pack([rng.binomial(6, 0.4, (2000, 2))], rng)


def remote_groups(rng: Generator) -> Labelled:
    return pack([rng.normal(place, size=(200, 2)) for place in ([0, 0], [8, 0], [3000, 0])], rng)


def sentinels(rng: Generator) -> Labelled:
    """Two groups, with 9999 typed for a few unknown values."""
    X, y = pack([rng.normal([shift, 0, 0], size=(1000, 3)) for shift in (0, 8)], rng)
    X[:8, 0], y[:8] = 9999, 0
    return X, y


def tiny_groups(rng: Generator) -> Labelled:
    return pack([rng.normal(c, size=(8, 3)) for c in centres(rng, 60, 3, 12)], rng)


def satellites(rng: Generator, n_small: int = 4, size: int = 9, n_large: int = 400) -> Labelled:
    """Small groups beside a large one, which no score counts, as it would outweigh them."""
    first, *others = 15 * np.indices((int(n_small**0.5) + 1,) * 2).reshape(2, -1).T[: n_small + 1]
    small = [rng.normal(place, size=(size, 2)) for place in others]
    X, y = pack([rng.normal(first, size=(n_large, 2)), *small], rng)
    return X, y - 1


def many_satellites(rng: Generator) -> Labelled:
    return satellites(rng, n_small=399, size=15, n_large=14_000)


def crowded_grid(rng: Generator, side: int = 30, size: int = 10, spacing: float = 12) -> Labelled:
    places = spacing * np.indices((side, side)).reshape(2, -1).T
    return pack([rng.normal(place, size=(size, 2)) for place in places], rng)


def fine_grid(rng: Generator) -> Labelled:
    """So many groups that a sample of the rows looks even."""
    return crowded_grid(rng, side=45, size=20, spacing=8)


HARD: list[Callable[[Generator], Labelled]] = [
    diagonal_pair,
    shoulder,
    tilted_bands,
    correlated_noise,
    thin_curves,
    few_rows,
    mostly_zeros,
    rounded_counts,
    remote_groups,
    sentinels,
    tiny_groups,
    satellites,
    many_satellites,
    crowded_grid,
    fine_grid,
]


def unimodal(rng: Generator, n: int, d: int) -> Iterator[tuple[str, np.ndarray]]:
    yield "normal", rng.normal(size=(n, d))
    yield "Student t (3)", rng.normal(size=(n, d)) / np.sqrt(rng.chisquare(3, (n, 1)) / 3)
    yield "gamma (2)", rng.gamma(2, size=(n, d))
    yield "uniform", rng.random((n, d))
    yield "log-normal (2)", rng.lognormal(0, 2, (n, d))
    yield "skew t (4)", skew_t(rng, n, d)
    yield "correlation 0.95", rng.normal(rng.normal(size=(n, 1)), 0.23, (n, d))
    yield "random covariance", rng.normal(size=(n, d)) @ rng.normal(size=(d, d))


def mixed_table(rng: Generator, signal: str) -> Labelled:
    """Clusters in the "continuous" columns, the "discrete" ones or "both", beside idle columns."""
    k, n = rng.integers(2, 5), rng.choice([400, 1000, 3000])
    y, table = rng.choice(k, n, p=rng.dirichlet(np.full(k, 8))), {}
    if signal != "discrete":
        places = centres(rng, k, rng.integers(2, 4), 6 if signal == "continuous" else 3.5)
        for j, column in enumerate(places[y].T):
            table[f"measure{j}"] = rng.normal(column)
    if signal != "continuous":
        fidelity = rng.uniform(0.8, 0.95)
        for j in range(rng.integers(4, 8) if signal == "discrete" else rng.integers(2, 4)):
            levels, kind = k + rng.integers(0, 3), rng.choice(["level", "level", "flag", "count"])
            typical, kept = rng.permutation(levels)[y], rng.random(n) < fidelity
            table[f"{kind}{j}"] = {
                "level": pd.Categorical(np.where(kept, typical, rng.integers(0, levels, n))),
                "flag": np.where(kept, typical % 2 == 0, rng.random(n) < 0.5),
                "count": rng.poisson((1 + 1.5 * typical) ** 2),
            }[kind]
    for j in range(rng.integers(1, 3)):
        table[f"idle_measure{j}"] = rng.normal(size=n)
    for j in range(rng.integers(1, 4)):
        table[f"idle_level{j}"] = pd.Categorical(rng.integers(0, rng.integers(2, 6), n))
    return pd.DataFrame({**table, "idle_count": rng.poisson(3, n)}), y + 1


def latent_classes(rng: Generator) -> Labelled:
    """Categories alone, of which most say a little about the class."""
    k, n = rng.integers(2, 7), rng.choice([200, 500, 2000])
    y, table = rng.choice(k, n, p=rng.dirichlet(np.full(k, 5))), {}
    evenness = rng.choice([0.3, 0.6, 1])
    for j in range(rng.integers(6, 30)):
        chances = rng.dirichlet(np.full(rng.choice([2, 2, 3, 4, 6]), evenness), k)
        own = chances[y * (rng.random() < 0.7)]
        table[f"level{j}"] = pd.Categorical((own.cumsum(axis=1) < rng.random((n, 1))).sum(axis=1))
    return pd.DataFrame(table), y + 1


def independent_tables(rng: Generator, n: int, d: int) -> Iterator[tuple[str, pd.DataFrame]]:
    def levels(most: int) -> np.ndarray:
        return rng.choice(size := rng.integers(2, most + 1), n, p=rng.dirichlet(np.ones(size)))

    def with_zeros(column: np.ndarray) -> np.ndarray:
        return column * (rng.random(n) > rng.uniform(0.1, 0.9))

    makers = {
        "categories": lambda: pd.Categorical(levels(12)),
        "flags": lambda: rng.random(n) < rng.uniform(0.03, 0.5),
        "ratings": lambda: levels(7),
        "sparse counts": lambda: rng.poisson(10 ** rng.uniform(-1.7, 0), n),
        "counts with extra zeros": lambda: with_zeros(rng.poisson(rng.uniform(2, 12), n)),
        "amounts with zeros": lambda: with_zeros(rng.lognormal(5, rng.uniform(0.4, 1.5), n)),
    }
    for name, make in makers.items():
        yield name, pd.DataFrame({j: make() for j in range(d)})
    kinds = [*makers.values(), lambda: rng.normal(40, 12, n).round(), lambda: rng.gamma(2, size=n)]
    yield "all of these", pd.DataFrame({j: rng.choice(kinds)() for j in range(d)})
