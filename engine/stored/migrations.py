"""From each format to the next, on plain data. None may use a working class, which will change."""

import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
import orjson

from engine._compute.arrays import Bools, Floats

Plain = dict[str, Any]


def _from_format_1(content: Plain) -> Plain:
    """Format 1 named no records, and held one of four things, which its fields tell apart."""
    if "layout" in content:
        return {"model": _model(content, content["measured"], revised=content["revised"])}
    if "carried" in content:
        model = _model(content, content["carried"], revised=True)
        return {"model": model | {"unmeasured": content["changed"]}}
    if "given_test" in content:
        return {"data": _dataset(content["data"]), "test": content["given_test"]}
    return {"data": _dataset(content)}


def _from_format_2(content: Any) -> Any:
    """Each record that changed goes through its function in `_CHANGED_IN_3`, innermost first."""
    if isinstance(content, list) and content and isinstance(content[0], dict | list):
        return [_from_format_2(each) for each in content]
    if not isinstance(content, dict):
        return content
    record = {key: _from_format_2(value) for key, value in content.items()}
    name = record.get("record")  # a dict by column may have a column of that name
    is_changed = isinstance(name, str) and name in _CHANGED_IN_3
    return _CHANGED_IN_3[record["record"]](record) if is_changed else record


def _dataset_in_blocks(old: Plain) -> Plain:
    """Format 2 held a matrix of floats or, with text, a record of it and all its texts together."""
    packed, features = old["values"], old["schema"]["features"]
    if isinstance(packed, np.ndarray):
        return old | {"values": _as("values", {"dense": packed, "blocks": {}})}
    dense, blocks = packed["figures"].copy(), {}
    for column in (at for at, feature in enumerate(features) if feature["type"] == "text"):
        blocks[column], dense[:, column] = _text_block(packed, column)
    return old | {"values": _as("values", {"dense": dense, "blocks": blocks})}


def _text_block(packed: Plain, column: int) -> tuple[Plain, Floats]:
    """One column's block, and the length of each of its texts as a model reads it."""
    count, width = packed["figures"].shape
    own = np.flatnonzero(packed["places"] % width == column)
    rows, ends = packed["places"][own] // width, packed["ends"]
    sizes, lengths = np.zeros(count, np.int64), np.full(count, np.nan)
    sizes[rows] = np.diff(ends)[own]
    strings = [packed["text"][ends[at] : ends[at + 1]].tobytes() for at in own]
    spaced = (" ".join(string.decode().split())[:4000] for string in strings)
    lengths[rows] = [len(unicodedata.normalize("NFKC", text)[:2000]) for text in spaced]

    has_vector = np.isin(own, packed["embedded"])
    embedded, vectors = np.zeros(count, bool), np.empty((count, 0), np.float16)
    if has_vector.any():
        embedded[rows[has_vector]] = True
        vectors = np.zeros((count, packed["vectors"].shape[1]), np.float16)
        vectors[embedded] = packed["vectors"][np.isin(packed["embedded"], own)]
    pool = {
        "utf8": np.frombuffer(b"".join(strings), np.uint8),
        "offsets": np.append(0, np.cumsum(sizes)),
        "embedded": embedded,
        "vectors": vectors,
    }
    return _as("texts", {"pool": _as("text_pool", pool), "places": np.arange(count)}), lengths


def _feature_without_optional(old: Plain) -> Plain:
    return {key: value for key, value in old.items() if key != "optional"}


def _dataset_with_task(old: Plain) -> Plain:
    """Format 2 told the task by the target, and gave pairs a label of zeros."""
    target = dict(old["target"])
    task = {"classes": "classification", "numbers": "regression"}.get(target["record"], "pairs")
    if task == "pairs":
        target["rows"] = len(target.pop("truth"))
    return old | {"target": target, "schema": old["schema"] | {"task": task}}


def _model_without_false_margins(old: Plain) -> Plain:
    """Format 2 measured margins on a model of pairs too, though nothing could ask for them."""
    is_of_pairs = old["predictor"]["data"]["schema"]["task"] == "pairs"
    return old | {"measurements": None} if is_of_pairs else old


def _member_in_components(old: Plain) -> Plain:
    components = [
        _as("additive", {"effects": old["effects"]}),
        _as("trees", {"forest": old["forest"]}),
    ]
    if old["wording"]:
        components.append(_as("ngrams", {"weights": old["wording"]}))
    return _as("member", {"bias": old["bias"], "components": components, "held": old["held"]})


_CHANGED_IN_3: dict[str, Callable[[Plain], Plain]] = {
    "feature": _feature_without_optional,
    "model": _model_without_false_margins,
    "member": _member_in_components,
    "dataset": lambda old: _dataset_with_task(_dataset_in_blocks(old)),
}
MIGRATIONS: dict[int, Callable[[Plain], Plain]] = {1: _from_format_1, 2: _from_format_2}


def _as(record: str, old: Any, **changed: Any) -> Any:
    """A record, a list of them, or None."""
    if isinstance(old, list):
        return [_as(record, each) for each in old]
    return None if old is None else {"record": record} | old | changed


def _model(old: Plain, measured: Plain, *, revised: bool) -> Plain:
    predictor: Plain = {"data": _dataset(old["data"]), "fit": _fit(old["fit"])}
    summaries = old["outcome"]["data"]["features"]
    for feature, summary in zip(predictor["data"]["schema"]["features"], summaries, strict=True):
        feature["complete"] = not summary["missing"]
    if "layout" in old:
        predictor |= {"points": old["points"], "layout": _layout(old["layout"])}
    margins = {key: _as("margins", measured[key]) for key in ("margins", "baseline")}
    return {
        "record": "model",
        "predictor": _as("predictor", predictor),
        "holdout": _holdout(old["data"], old["trials"], revised=revised),
        "measurements": _as("measurements", measured | margins),
        "outcome": _outcome(old["outcome"]),
        "options": _as("options", {"json": orjson.dumps(_options(old)).decode()}),
    }


def _layout(old: Plain) -> Plain:
    rows, blocks, labels, *boxes = old["tree"]
    block, branch = (_as("boxes", {"low": low, "high": high}) for low, high in boxes)
    tree = {"rows": rows, "blocks": blocks, "labels": labels}
    tree = _as("tree", tree, block_boxes=block, branch_boxes=branch)
    return _as("layout", {"frame": _as("frame", old["frame"]), "tree": tree})


def _holdout(voters: Plain, trials: list[Plain], *, revised: bool) -> Plain:
    """Format 1's draw spared each class's last group, and stopped by the groups' sizes. It was
    surely random only where every class kept two groups, and all groups were of one size."""
    aside = [trial["held"] for trial in trials if trial["fit"] is None]
    groups = np.concatenate([part["groups"] for part in (voters, *aside)])
    sizes = np.unique(groups, return_counts=True)[1]
    count = len(voters["classes"])
    kept = np.bincount(np.unique(voters["groups"] * count + voters["labels"]) % count)
    return {
        "record": "holdout",
        "trials": [
            _as("trial", trial, held=_dataset(trial["held"]), fit=_fit(trial["fit"]))
            for trial in trials
        ],
        "largest_group": int(sizes.max()),
        "random": bool(kept.min() > 1 and sizes.min() == sizes.max()),
        "revised": revised,
    }


def _options(old: Plain) -> Plain:
    """Format 1 kept none, so these are the options that its contents show."""
    outcome, trials, recipe = old["outcome"], old["trials"], old["fit"]["space"]["recipe"]
    options = {"pca": recipe["pca"], "seed": recipe["seed"]}
    tried = {each["algorithm"] for each in outcome["selection"]}
    if not tried or (len(tried) == 1 and tried != {"euclidean"}):
        options |= {key: outcome[key] for key in ("algorithm", "params", "scaling")}
        options["classifier"] = "auto"
    if not tried:
        options |= {key: outcome[key] for key in ("classifier", "classifier_params")}
    if (weights := old["fit"]["class_weights"]) is not None:
        labels = map(str, old["data"]["classes"])
        options["class_weight"] = dict(zip(labels, weights.tolist(), strict=True))
    if len(trials) > 1:
        return options | {"cv": len(trials)}
    share = sum(len(trial["held"]["numbers"]) for trial in trials) / outcome["data"]["rows"]
    return options | {"holdout": share, "refit": all(trial["fit"] for trial in trials)}


def _outcome(old: Plain) -> Plain:
    data, scores = old["data"], old["evaluation"]
    summary = _as(
        "data_summary",
        data,
        format=_as("format", data["format"]),
        features=_as("feature_summary", data["features"]),
        classes=_as("class_summary", data["classes"]),
        ignored=_as("ignored", data["ignored"]),
    )
    if scores is not None:
        scores = _as("evaluation", scores, per_class=_as("class_score", scores["per_class"]))
        dense = np.array(scores.pop("confusion"))
        scores["confusion_cells"] = np.c_[np.argwhere(dense), dense[dense > 0]].tolist()
    lists = {"selection": _as("candidate", old["selection"])}
    lists |= {"warnings": _as("notice", old["warnings"])}
    return _as("outcome", old | lists, data=summary, evaluation=scores)


def _fit(old: Plain | None) -> Plain | None:
    if old is None:
        return None
    rule = _as("rule", old["rule"], calibration=_as("calibration", old["rule"]["calibration"]))
    space, folds = _space(old["space"]), []
    for fold in old["folds"]:  # which held a metric, and shared the rest of its space
        own: Plain = space | {"metric": _as("metric", fold["metric"]), "snapshots": []}
        folds.append(_as("fold", {"space": own, "numbers": fold["numbers"]}))
    return _as("fit", old, space=space, rule=rule, folds=folds)


def _space(old: Plain) -> Plain:
    recipe = dict(old["recipe"])
    recipe["learners"] = _as("learner", recipe.pop("ingredients"))
    return _as(
        "space",
        old,
        recipe=_as("recipe", recipe),
        encoder=_encoder(old["encoder"]),
        scaling=_as("scaling", old["scaling"], warp=_as("warp", old["scaling"]["warp"])),
        metric=_as("metric", old["metric"]),
        snapshots=_as("snapshot", old["snapshots"]),
    )


def _encoder(old: Plain) -> Plain:
    """One table held both types: a number's feature had NaN for its category."""
    codes, sources = old["categories"], old["sources"]

    def part(record: str, own: Bools) -> Plain:
        return _as(record, {"sources": sources[own], "fills": old["fills"][sources[own]]})

    numbers = np.isnan(codes)
    parts = [part("number_encoder", numbers), part("category_encoder", ~numbers)]
    parts[1]["codes"] = codes[~numbers]
    return _as("encoder", {"parts": [each for each in parts if len(each["sources"])]})


def _dataset(old: Plain) -> Plain:
    data, schema = dict(old), old["schema"]
    data["target"] = _as("classes", {"labels": data.pop("classes"), "codes": data.pop("labels")})
    data["schema"] = _as(
        "schema",
        schema,
        # Format 1 knew no units, and read two-digit years as POSIX does.
        features=[_as("feature", each, unit=None, century=1969) for each in schema["features"]],
        ignored=_as("ignored", schema["ignored"]),
        format=_as("format", schema["format"]),
    )
    data |= {key: _as("ids", old[key]) for key in ("ids", "group_names")}
    return _as("dataset", data, warnings=_as("notice", old["warnings"]))
