"""A model's card as one page of HTML, which loads nothing and runs nothing.

It is built as a tree of elements, so users' text is never parsed as markup.
"""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from lxml import html
from lxml.html.builder import E

from engine.reports.card import Card
from service.registry import Record

_STYLE = Path(__file__).with_name("card.css").read_text()
STYLE_SOURCE = f"'sha256-{b64encode(sha256(_STYLE.encode()).digest()).decode()}'"
POLICY = f"default-src 'none'; style-src {STYLE_SOURCE}; base-uri 'none'; form-action 'none'"

_MOST_LISTED, _MOST_BARS = 30, 10
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_PURPOSES = {
    "classification": "It predicts the class {!r}.",
    "regression": "It predicts the number {!r}.",
    "matching": "It finds the records that are the same thing.",
    "pairs": "It says whether two rows are the same, as it learned from marked pairs.",
}
_SPLITS = {
    "random": "It was scored on rows that were held out at random.",
    "time": "It was scored on the latest rows by {!r}, having learned only from earlier ones.",
    "group": "It was scored on subjects, by {!r}, of which it had seen no row.",
}
_SHARES = {
    "error": "Error",
    "majority_error": "Error of guessing",
    "balanced_error": "Balanced error",
    "precision": "Precision",
    "recall": "Recall",
}
_FIGURES = _SHARES | {
    "auc": "AUC",
    "log_loss": "Log-loss",
    "f1": "F1",
    "rmse": "RMSE",
    "baseline_rmse": "RMSE of guessing",
    "mae": "Mean absolute error",
    "bias": "Bias",
    "r2": "R²",
}


def page(card: Card, record: Record) -> bytes:
    title = _text(record.name or record.id)
    head = E.head(
        E.meta(charset="utf-8"),
        E.meta({"http-equiv": "Content-Security-Policy", "content": POLICY}),
        E.meta(name="viewport", content="width=device-width, initial-scale=1"),
        E.title(f"Model card: {title}"),
        E.style(_STYLE),
    )
    body = E.body(
        E.header(E.p("Model card"), E.h1(title), _p(_PURPOSES[card.task].format(card.label))),
        _section("How good it is", _scores(card)),
        _section(
            "Warnings", [E.ul(*map(_warning, card.warnings))] if card.warnings else [E.p("None.")]
        ),
        E.div(
            _section("Where it came from", _origin(card, record)),
            _section("The columns that matter", _importance(card)),
        ),
        _section("Its columns", _columns(card)),
    )
    return html.tostring(E.html(head, body, lang="en"), doctype="<!doctype html>", encoding="utf-8")


def _scores(card: Card) -> Iterator[Any]:
    if card.evaluation is None:
        yield E.p("It was not scored: no rows were held out.")
        return
    scores = vars(card.evaluation)
    yield E.p(E.strong(_text(scores["verdict"] or "")))
    if split := scores.get("split"):
        yield _p(_SPLITS[split.kind].format(split.column))
    if card.data.changed:
        yield _p(f"Rows that have changed since these scores: {card.data.changed:,}.")
    yield _figures([scores])
    if classes := scores.get("per_class"):
        commonest = sorted(map(vars, classes), key=lambda each: -each["rows"])
        yield _figures(commonest[:_MOST_LISTED], "Class", "label")
        if len(classes) > _MOST_LISTED:
            yield _p(f"Rarer classes, which are not listed: {len(classes) - _MOST_LISTED:,}.")
    if card.segments:
        yield _figures(card.segments, str(card.by), "value")


def _figures(rows: Sequence[Mapping[str, Any]], heading: str = "", key: str = "") -> Any:
    """A column for each figure that some row has, after any `key` that names the row."""
    shown = [name for name in _FIGURES if any(row.get(name) is not None for row in rows)]

    def cells(row: Mapping[str, Any]) -> Iterator[Any]:
        if key:
            yield E.th("(blank)" if row[key] is None else _text(row[key]), scope="row")
            yield E.td(f"{row['rows']:,}")
        yield from (E.td(_figure(row.get(name), name)) for name in shown)

    first = [E.th(_text(heading), scope="col"), E.td("Rows")] if key else []
    header = E.tr(*first, *(E.td(_FIGURES[name]) for name in shown))
    return E.figure(E.table(E.thead(header), E.tbody(*(E.tr(*cells(row)) for row in rows))))


def _figure(value: float | None, name: str) -> str:
    if value is None:
        return "–"
    if name in _SHARES:
        return f"{value:.1%}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def _origin(card: Card, record: Record) -> Iterator[Any]:
    method = card.method
    facts = {
        "Model": record.id,
        "Made by": record.created_by,
        "Made at": f"{record.created_at:%Y-%m-%d %H:%M} UTC",
        "Made from": record.parent,
        "Rows": f"{card.data.rows:,}",
        "Their SHA-256": card.data.sha256,
        "Time column": card.data.time_column,
        "Subject column": card.data.group_column,
        "Metric": method.algorithm,
        "Rule": method.classifier,
        "Trend": None if method.trend == "none" else method.trend,
        "Text encoder": method.text_model,
    }
    pairs = ((E.dt(name), E.dd(_text(fact))) for name, fact in facts.items() if fact)
    yield E.dl(*(element for pair in pairs for element in pair))


def _importance(card: Card) -> Iterator[Any]:
    if card.importance is None:
        yield E.p("This was not measured.")
        return
    columns = card.importance.columns[:_MOST_BARS]
    greatest = max(columns[0].loss, 1e-300)
    yield E.p("How much the held-out loss rises when each is shuffled.")
    rows = (
        E.tr(
            E.th(_text(column.name), scope="row"),
            E.td(E.svg(E.rect(width=f"{max(column.loss, 0) / greatest:.0%}", height="100%"))),
            E.td(_figure(column.loss, "loss")),
        )
        for column in columns
    )
    yield E.table(E.tbody(*rows))


def _columns(card: Card) -> Iterator[Any]:
    by_type: dict[str, list[str]] = {}
    for feature in card.data.features:
        by_type.setdefault(feature.type.capitalize(), []).append(feature.name)
    for kind, names in (by_type | {"Left out": card.data.left_out}).items():
        more = f", and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
        if names:
            yield E.p(E.strong(f"{kind}: "), _text(", ".join(names[:_MOST_LISTED]) + more))


def _warning(warning: Any) -> Any:
    return E.li(E.code(warning.code), " ", _text(warning.detail))


def _section(title: str, content: Iterable[Any]) -> Any:
    return E.section(E.h2(title), *content)


def _p(text: str) -> Any:
    return E.p(_text(text))


def _text(value: object) -> str:
    return _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", str(value))
