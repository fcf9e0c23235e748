"""The service's answers, as text for a person. A script should ask for `--json`."""

import textwrap
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

from nearmargin_client._cli.wording import worded
from nearmargin_client._terminal import printable
from nearmargin_client._values import Document

_SIDE = 40  # characters of each of two records


def table(records: Iterable[Document], *keys: str) -> str:
    return _aligned([keys, *([record.get(key) for key in keys] for record in records)])


def jobs(records: list[Document], *, scored: bool) -> str:
    rows = (
        record | record.get("data", {}) | {"error": _error(record.get("evaluation") or {})}
        for record in records
    )
    scores = ("algorithm", "error") if scored else ()
    return table(rows, "id", "status", "rows", *scores, "created_at", "name")


def batch(record: Document) -> str:
    keys = "id", "name", "status", "model_id", "alias", "rows", "skipped_rows", "expires_at"
    done = ("progress", f"{record['progress']['fraction']:.0%}")
    notes = [record["error"], *record["warnings"]]
    facts = _aligned([*((key, record[key]) for key in keys if record[key] is not None), done])
    return _paragraphs(facts, *(_wrapped(worded(each)) for each in notes if each))


def _error(evaluation: Document) -> float | None:
    return evaluation.get("error", evaluation.get("rmse"))


def scores(report: Document) -> str:
    figures = [(key, value) for key, value in report.items() if isinstance(value, float)]
    classes = report.get("per_class", "")
    classes = classes and table(classes, "label", "rows", "precision", "recall")
    return _paragraphs(_wrapped(score(report)), _aligned(figures), classes, _segments(report))


def performance(report: Document) -> str:
    if not report["rows"]:
        return "No answer of this alias has had its outcome yet."
    loss, trial = "error" if report["rmse"] is None else "rmse", report.get("against")
    keys, verdict = ("model_id", "start", "end", "rows", loss), trial["verdict"] if trial else ""
    if trial and trial["interval"]:
        low, high = map(_cell, trial["interval"])
        verdict += f" The difference is {_cell(trial['difference'])}, within {low} to {high}."
    by_model = table([*report["models"], report | {"model_id": "all"}], *keys)
    is_asked = trial or report.get("segments")
    periods = "" if is_asked else f"Over time:\n{table(report['periods'], *keys)}"
    return _paragraphs(_wrapped(verdict), periods, f"By model:\n{by_model}", _segments(report))


def _segments(report: Document) -> str:
    if not (segments := report.get("segments")):
        return ""
    figures = "error", "precision", "recall", "rmse", "mae", "bias"
    return table(segments, "value", "rows", *(key for key in figures if key in segments[0]))


def subject(record: Document) -> str:
    """What a model is of."""
    data = record["data"]
    if data.get("task") != "matching":
        return f"The label is {data['label']!r}."
    found = f" They are {record['entities']:,} entities." if record.get("entities") else ""
    source = f" The source is {data['source_column']!r}." if data["source_column"] else ""
    return f"There are {data['rows']:,} records.{found}{source}"


def question(asked: Document) -> str:
    return _pair_question(asked) if "a" in asked else _row_question(asked)


def _row_question(asked: Document) -> str:
    name = f"Row {asked['row']}" if asked["id"] is None else _cell(asked["id"])
    chance = "" if asked["probability"] is None else f", at {asked['probability']:.0%}"
    cells = _aligned([*asked.get("fields", {}).items()])
    return f"{name}: predicted {_cell(asked['prediction'])}{chance}\n{cells}".rstrip()


def _pair_question(asked: Document) -> str:
    """The two records side by side. A long cell goes on over several lines."""
    fields = asked.get("fields", {"a": {}, "b": {}})
    rows = [("", asked["a"], asked["b"])]
    for name in fields["a"]:
        sides = (textwrap.wrap(_cell(fields[side][name]), _SIDE) for side in "ab")
        rows += zip_longest([name], *sides, fillvalue="")
    return f"{asked['probability']:.0%} likely to be the same\n{_aligned(rows)}"


def preview(read: Document) -> str:
    if (data := read["data"]) is None:
        return _paragraphs(_wrapped(worded(read["error"])), _aligned([read["columns"]]))
    ignored = [each | {"type": "ignored", "reason": _reason(each)} for each in data["ignored"]]
    labelled = f"{data['rows']:,} rows. The label is {data['label']!r}, for {data['task']}."
    return _paragraphs(
        printable(subject(read) if data["task"] == "matching" else labelled),
        table([*data["features"], *ignored], "name", "type", "missing", "reason"),
        _aligned(_structure(data)),
    )


def _structure(data: Document) -> list[tuple[str, str]]:
    keys = filter(data.get, ("time_column", "group_column", "source_column"))
    return [(key, f"{data[key]} ({data[f'{key}_source']})") for key in keys]


def _reason(ignored: Document) -> str:
    return worded(ignored | {"detail": ignored["reason"], "values": {}})


def neighbors(found: list[list[Document]]) -> str:
    rows = [(at, each, each.get("fields", {})) for at, near in enumerate(found) for each in near]
    named = any(each.get("id") is not None for _, each, _ in rows)
    keys = "row", *["id"] * named, "label", "distance"
    header = ["query", *keys, *(rows[0][2] if rows else ())]
    return _aligned(
        [header, *([at, *map(each.get, keys), *own.values()] for at, each, own in rows)]
    )


def importance(report: Document) -> str:
    columns = ([each["name"], each["loss"], each["error"]] for each in report["columns"])
    return _aligned([["column", "rise in loss when shuffled", "standard error"], *columns])


def curve(report: Document) -> str:
    keys, points, best = (
        ("threshold", "precision", "recall", "flagged"),
        report["points"],
        report["best"],
    )
    return _paragraphs(
        printable(f"Flagging {report['positive']!r}, among {report['rows']:,} held-out rows:"),
        table(points[:: len(points) // 12 + 1], *keys),
        best and f"The least cost:\n{table([best], *keys, 'cost', 'baseline_cost')}",
    )


def drift(report: Document) -> str:
    def moved(shares: Document) -> str:
        return "{then:.1%} to {now:.1%}".format(**shares)

    shifts = [c | {key: moved(c[key]) for key in ("blanks", "unseen")} for c in report["columns"]]
    shifts += [
        report[key] | {"name": f"({key})"} for key in ("predictions", "novelty") if report[key]
    ]
    verdict = (
        f"These {report['rows']:,} rows {'have drifted' if report['drifted'] else 'show no drift'}."
    )
    return _paragraphs(verdict, table(shifts, "name", "drifted", "score", "blanks", "unseen"))


def score(evaluation: Document) -> str:
    return evaluation.get("verdict") or (
        f"{evaluation['error']:.1%} wrong on {evaluation['rows']:,} held-out rows; "
        f"Euclidean 1-NN gets {evaluation['baseline_error']:.1%} wrong."
    )


def model(record: Document) -> str:
    data = record["data"]
    counts = data["rows"], len(data["features"]), len(data["classes"])
    sizes = zip(counts, ("rows", "features", "classes"), strict=True)
    facts = [
        *((key, record[key]) for key in ("algorithm", "classifier", "parent", "train_seconds")),
        ("data", ", ".join(f"{count:,} {what}" for count, what in sizes if count)),
        ("label", data["label"]),
        *_structure(data),
        ("entities", record.get("entities")),
        *(
            ("compared", f"{', '.join(each['columns'])}: {each['kind']}")
            for each in record.get("comparisons") or ()
        ),
        ("score", record["evaluation"] and score(record["evaluation"])),
        *(("ignored", f"{each['name']}: {_reason(each)}") for each in data["ignored"]),
        *(("warning", worded(warning)) for warning in record["warnings"]),
    ]
    return _job(record, facts)


def comparison(record: Document) -> str:
    if not record["results"]:
        return _job(record, [])
    columns = ["name", "error", "error_std", "mean_rank", "mean_margin", "train_seconds"]
    if any(result.get("failure") for result in record["results"]):
        columns.append("failure")
    pairs = table(record["pairs"], "a", "b", "difference", "p_value") if record["pairs"] else ""
    return _paragraphs(_job(record, []), table(record["results"], *columns), pairs)


def margins(report: Document) -> str:
    summaries = [
        {"metric": "learned"} | report["summary"],
        {"metric": "euclidean"} | report["baseline"]["summary"],
    ]
    suspects = table(
        report["suspects"], "row", "line", "id", "label", "doubt", "margin", "nearmiss_label"
    )
    return _paragraphs(
        table(summaries, "metric", "mean", "variance", "min", "max", "negative_fraction"),
        f"Rows most likely to be mislabelled:\n{suspects}" if report["suspects"] else "",
    )


def bound(report: Document) -> str:
    bounds = [{"bound": name} | report[name] for name in ("holdout", "theorem") if report[name]]
    return _paragraphs(
        table(bounds, "bound", "upper", "rows", "error", "guaranteed", "vacuous"),
        *map(_wrapped, report["notes"]),
    )


def _job(record: Document, facts: list[tuple[str, Any]]) -> str:
    progress = "{stage}, {fraction:.0%}".format(**record["progress"])
    every = [
        *((key, record[key]) for key in ("id", "name", "status", "created_at")),
        ("progress", progress if record["status"] == "running" else None),
        ("error", record["error"] and worded(record["error"])),
        *facts,
    ]
    return _aligned([fact for fact in every if fact[1] is not None])


def _aligned(rows: Sequence[Sequence[Any]]) -> str:
    cells = [list(map(_cell, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _cell(value: Any) -> str:
    if isinstance(value, float) and not value.is_integer():
        return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return "-" if value is None else printable(str(value))


def _wrapped(text: str) -> str:
    return textwrap.fill(printable(text), 100)


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))
