"""Which columns of cells that nearly all differ are text."""

import uuid

import numpy as np
import pandas as pd
import pytest

from tests.engine.tables.reading import read

rng = np.random.default_rng(0)
FIRST = "Ann Bob Carla Dev Eve Femi Gus Hana Ivan Jo Kim Lars Mia Noor Omar Pia".split()  # noqa: SIM905
LAST = "Adams Berg Chen Diaz Evans Fox Gupta Holt Ito Jones Khan Lopez Moss Novak".split()  # noqa: SIM905
WORDS = {
    "first": FIRST,
    "last": LAST,
    "other": LAST,
    "shop": ["BAKEHOUSE", "RAILCO", "CINEMAX", "FUELUP", "PHARMA"],
    "event": ["Timeout", "DiskFull", "LoginFailed", "CacheMiss"],
    "colour": ["Red", "Blue", "Green", "Black", "White", "Grey"],
    "stuff": ["Steel", "Oak", "Cotton", "Glass", "Wool", "Clay"],
    "thing": ["Lamp", "Chair", "Rug", "Vase", "Shelf", "Bowl"],
}


def cells(template):
    def cell():
        words = {key: rng.choice(choices) for key, choices in WORDS.items()}
        random = "".join(rng.choice([*"abcdefghijklmnopqrstuvwxyzABCDEFG0123456789"], 14))
        key = uuid.UUID(bytes=rng.bytes(16))
        return template.format(**words, n=rng.integers(10**6), uuid=key, random=random)

    return [cell() for _ in range(150)]


def table(name, template):
    return pd.DataFrame({"x": rng.random(150), "kind": [*"abc"] * 50, name: cells(template)})


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("c", "CARD/{shop}/{n}"),
        ("c", "{shop}{n}"),
        ("c", "{n} DD {shop} REF {random}"),
        ("c", "2025-03-04T10:00:00 WARN {event} pid={n}"),
        ("name", "{colour} {stuff} {thing} {n}"),
        ("c", "{last} {colour} {stuff} {thing}"),
        ("product_name", "{colour} {stuff} {thing}"),
    ],
)
def test_cells_that_differ_but_share_words_are_text_and_no_label(name, template):
    schema = read(table(name, template).to_csv(index=False)).schema
    assert (schema.label, schema.features[-1].type) == ("kind", "text")


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("c", "{random}"),
        ("c", "{uuid}"),
        ("c", "INVOICE-{n}"),
        ("c", "cus_{random}"),
        ("order_id", "{shop}-{n}"),
        ("c", "{first}.{last}{n}@example.com"),
        ("c", "{first} {last}"),
        ("c", "{last}, Mrs. {first} {other}"),
        ("name", "{first} {first} {last} {other}"),
        ("username", "{first}_{last}{n}"),
        ("c", "{n} {last} Street"),
    ],
)
def test_ids_names_and_addresses_are_no_text(name, template):
    assert not read(table(name, template).to_csv(index=False), label="kind").schema.texts


def test_rare_classes_that_share_words_are_still_the_label():
    classes = table("label", "{shop}_{colour}_{thing}_1")
    assert read(classes.to_csv(index=False)).schema.label == "label"
