"""Rows with identical features are a draw, unless chance explains the repeats."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, issparse
from scipy.sparse.csgraph import connected_components

from wasspac.data.draws import renumbered
from wasspac.data.draws.geometry import codes_of

COMMON_ROWS, COMMON_SHARE = 20, 0.01
"""A value with more rows than both this count and this share is common."""


def join_copies(table: Any, y: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Join the draws `codes` wherever they hold copies of one row.

    A common pattern whose rows have different labels is not a set of copies.
    """
    patterns = _patterns(table)
    # Rows that repeat within one draw are explained already.
    rows = np.flatnonzero(~pd.DataFrame({"draw": codes, "pattern": patterns}).duplicated())
    values = pd.factorize(patterns[rows])[0]
    counts = np.bincount(values)[values]
    is_mixed = pd.Series(y[rows]).groupby(values).transform("nunique").to_numpy() > 1
    largest = max(len(codes) / 10, 4 * np.bincount(codes).max(), COMMON_ROWS)
    repeated = (counts > 1) & (counts <= largest) & ~(is_common(values) & is_mixed)
    if not repeated.any() or _chance_explains(table, rows, values.max() + 1):
        return codes
    draws, copied = codes.max() + 1, values[repeated]
    size = draws + values.max() + 1
    links = coo_array((np.ones(len(copied)), (codes[rows][repeated], draws + copied)), (size, size))
    joined = connected_components(links, directed=False)[1][codes]
    # Where many subjects share values, they chain into one draw. Those values are not copies.
    return renumbered(np.where(np.bincount(joined)[joined] <= largest, joined, size + codes))


def is_common(values: np.ndarray) -> np.ndarray:
    """Return whether each row's value, numbered from 0, is too common for copies or one subject."""
    return np.bincount(values)[values] > max(COMMON_ROWS, COMMON_SHARE * len(values))


def _chance_explains(table: Any, rows: np.ndarray, distinct: int) -> bool:
    """Return whether shuffling each column on its own leaves about as few distinct rows."""
    chosen = table[rows] if issparse(table) else table.iloc[rows]
    by_chance = len(pd.unique(_patterns(chosen, shuffle=True)))
    deviation = np.sqrt(1 + min(by_chance, len(rows) - by_chance))
    return bool(by_chance - distinct <= 3 * deviation)


def _patterns(table: Any, shuffle: bool = False) -> np.ndarray:
    """Return a hash of each row, which only identical rows share: the sum of its cells' hashes."""
    random, n = np.random.default_rng(0), table.shape[0]
    sums = np.zeros(n, np.uint64)
    if issparse(table):
        cells = coo_array(table)
        kept = cells.data != 0
        salts = random.integers(2**63, size=table.shape[1], dtype=np.uint64)[cells.col[kept]]
        hashes = pd.util.hash_array(pd.util.hash_array(cells.data[kept].astype(float)) + salts)
        np.add.at(
            sums, random.integers(n, size=len(hashes)) if shuffle else cells.row[kept], hashes
        )
        return sums
    for _, values in table.items():
        codes = codes_of(values)
        hashes = random.integers(2**63, size=codes.max() + 2, dtype=np.uint64)[codes]
        sums += random.permutation(hashes) if shuffle else hashes
    return sums
