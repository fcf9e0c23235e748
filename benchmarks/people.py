"""Made-up people, some recorded several times with errors, for matching at any scale.

Names and cities follow Zipf's law, and some dates and phones are placeholders, so the rows that
share one value grow with the table. Relatives share a surname, an address and a phone.
"""

from functools import reduce
from itertools import product

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Texts = NDArray[np.bytes_]

ROWS_PER_PERSON = 1.6
TYPOS, BLANKS = 0.1, 0.08  # shares of cells
RELATIVES, MOVED, PLACEHOLDERS = 0.1, 0.05, 0.02  # of people; of rows; of rows

_ONSETS = [*"bcdfghjklmnprstvwz", "br", "ch", "gr", "sh", "st"]
_RHYMES = [*"aeiouy", "al", "an", "ar", "el", "en", "er", "in", "is", "on", "or", "us"]
_SYLLABLES = np.array([a + b for a, b in product(_ONSETS, _RHYMES)], dtype=bytes)


def people(rows: int, seed: int = 0) -> pa.Table:
    """Shuffled records with an `id` first, and last the true `entity`."""
    random = np.random.default_rng(seed)
    sizes = random.geometric(1 / ROWS_PER_PERSON, rows)
    entity = random.permutation(np.repeat(np.arange(rows), sizes)[:rows])
    count = int(entity.max()) + 1

    household = np.arange(count)
    household[1:] -= random.random(count - 1) < RELATIVES
    home = household[entity]
    address = np.where(random.random(rows) < MOVED, random.integers(count, size=rows), home)

    first_name = _names(random, count, distinct=5_000, offset=10)[entity]
    surname = _names(random, count, distinct=50_000, offset=20)[home]
    born = np.datetime64("1930-01-01") + random.integers(80 * 365, size=count)
    street = _names(random, count, distinct=20_000, offset=50)
    kind = random.choice([b" Road", b" Street", b" Lane", b" Avenue"], count)
    host = random.choice([b"@example.com", b"@example.net", b"@example.org"], count)
    mailbox = _joined(_numbers(random, 1, 100, count), host)[entity]
    truth = {
        "first_name": first_name,
        "surname": surname,
        "born": born.astype("S10")[entity],
        "street": _joined(_numbers(random, 1, 200, count), b" ", street, kind)[address],
        "city": _names(random, count, distinct=2_000, offset=1)[address],
        "phone": _numbers(random, 2 * 10**9, 10**10, count)[home],
        "email": np.strings.lower(_joined(first_name.astype("S1"), surname, mailbox)),
    }

    written = {name: _mistyped(random, values) for name, values in truth.items()}
    for name, placeholder in (("born", b"1900-01-01"), ("phone", b"0000000000")):
        written[name][random.random(rows) < PLACEHOLDERS] = placeholder
    columns = {
        name: pa.array(values.tolist(), pa.string(), mask=random.random(rows) < BLANKS)
        for name, values in written.items()
    }
    return pa.table({"id": [f"r{row}" for row in range(rows)], **columns, "entity": entity})


def _names(random: np.random.Generator, count: int, *, distinct: int, offset: int) -> Texts:
    """Draws from a pool of words, the one of rank r with weight 1 / (r + offset)."""
    syllables = random.choice(_SYLLABLES, (3, distinct))
    syllables[2, random.random(distinct) < 0.6] = b""
    pool = np.strings.capitalize(_joined(*syllables))
    weights = 1 / (np.arange(distinct) + offset)
    return random.choice(pool, count, p=weights / weights.sum())


def _numbers(random: np.random.Generator, low: int, high: int, count: int) -> Texts:
    return random.integers(low, high, count).astype(f"S{len(str(high - 1))}")


def _joined(*parts: Texts | bytes) -> Texts:
    return reduce(np.strings.add, map(np.asarray, parts))


def _mistyped(random: np.random.Generator, values: Texts) -> Texts:
    """A copy, in which some cells have a character replaced, dropped or swapped with the next."""
    values = values.copy()
    characters = values.view(np.uint8).reshape(len(values), -1)
    rows = np.flatnonzero(random.random(len(values)) < TYPOS)
    at = random.integers(np.strings.str_len(values[rows]) - 1)
    replaced, dropped, swapped = (slice(start, None, 3) for start in range(3))

    row, place = rows[replaced], at[replaced]
    is_digit = characters[row, place] <= ord("9")
    digits, letters = (random.integers(ord(a), ord(z) + 1, len(row)) for a, z in ("09", "az"))
    characters[row, place] = np.where(is_digit, digits, letters)

    row, place = rows[dropped], at[dropped]
    shifted = np.pad(characters[row, 1:], ((0, 0), (0, 1)))
    is_before = np.arange(values.itemsize) < place[:, None]
    characters[row] = np.where(is_before, characters[row], shifted)

    row, both = rows[swapped], np.stack([at[swapped], at[swapped] + 1])
    characters[row, both] = characters[row, both[::-1]]
    return values
