"""What a file holds, field by field.

Each object is stored as a dict of the fields listed here, with its record's name under `record`.
These names are the format, and the classes' own are not: after a rename, list the field as
`stored_name=attribute`. Any other change after a release needs a new `FORMAT` and a migration.
"""

from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any

import orjson

from engine.model.delta import Delta
from engine.model.domain import Domain
from engine.model.holdout import Holdout, Trial
from engine.model.measurements import Measurements
from engine.model.model import Model
from engine.model.options import TrainingOptions
from engine.model.outcome import (
    Candidate,
    ClassSummary,
    ColumnComparison,
    DataSummary,
    FeatureSummary,
    Leak,
    Outcome,
)
from engine.model.predictor import Fit, Fold, Predictor
from engine.neighbors import Layout
from engine.neighbors.layout import Frame
from engine.neighbors.margins import RowMargins
from engine.neighbors.tree import Boxes, Tree
from engine.notices import Remedy
from engine.options import parse
from engine.rules import Rule
from engine.spaces import LearnerSpec, Metric, Recipe, Scaling, Space
from engine.spaces.encoders import Encoder
from engine.spaces.encoders.blank import BlankEncoder
from engine.spaces.encoders.category import CategoryEncoder
from engine.spaces.encoders.number import NumberEncoder
from engine.spaces.encoders.place import PlaceEncoder
from engine.spaces.encoders.text import Lexicon, TextEncoder
from engine.spaces.space import Snapshot
from engine.spaces.terms import Levels, Terms
from engine.spaces.warp import Warp
from engine.splits import SplitSummary
from engine.tables import (
    Dataset,
    Feature,
    Format,
    Ids,
    Ignored,
    Lines,
    Notice,
    Schema,
    Values,
    ZonedTimes,
)
from engine.task import all_tasks
from engine.text.grams import GramWeights, Vocabulary
from engine.text.text_model import TextModel
from engine.text.texts import Strings, TextPool, Texts
from engine.trends import Trend
from engine.trends.additive import Additive
from engine.trends.forest import Forest
from engine.trends.ngrams import Ngrams
from engine.trends.trees import Trees
from engine.trends.trend import Member

FORMAT = 3

RECORDS: dict[str, tuple[type, str]] = {
    "model": (Model, "predictor holdout measurements=measured outcome options unmeasured"),
    "delta": (Delta, "added removed relabelled labels corrected options patch"),
    "predictor": (Predictor, "data fit points layout"),
    "fit": (
        Fit,
        "space rule class_weights folds trend trajectory domain bounds wild stand_ins by_residual",
    ),
    "domain": (
        Domain,
        "low high spans is_time is_minor weights slopes usual_gaps lexicons known_grams radius "
        "near far",
    ),
    "fold": (Fold, "space numbers voters"),
    "holdout": (Holdout, "trials largest_group random copies revised later removed forward"),
    "trial": (Trial, "held wrong fit future"),
    "split": (SplitSummary, "kind column since"),
    "measurements": (Measurements, "margins baseline doubts radius variances"),
    "margins": (RowMargins, "rows nearhits nearmisses hit_distances miss_distances"),
    # What training reported.
    "outcome": (
        Outcome,
        "algorithm params scaling classifier classifier_params selection data evaluation warnings "
        "fit_seconds trend text_model leak entities comparisons original_evaluation",
    ),
    "column_comparison": (ColumnComparison, "columns kind"),
    "leak": (Leak, "columns loss_without rows_learned"),
    "candidate": (
        Candidate,
        "algorithm params scaling classifier classifier_params score error chosen trend_share",
    ),
    "data_summary": (
        DataSummary,
        "rows label id_column format features classes ignored task time_column "
        "time_column_source group_column group_column_source source_column "
        "source_column_source entity_column first_added_row",
    ),
    "feature_summary": (FeatureSummary, "name type missing"),
    "class_summary": (ClassSummary, "label rows"),
    "notice": (Notice, "code detail columns finding values remedies"),
    "remedy": (Remedy, "when option value step"),
    # The rule and the space.
    "rule": (Rule, "classifier params calibration trend_share"),
    "space": (Space, "recipe encoder scaling axes metric snapshots stopped fit_seconds"),
    "recipe": (Recipe, "learners scaling pca seed"),
    "learner": (LearnerSpec, "algorithm params"),
    "encoder": (Encoder, "parts"),
    "number_encoder": (NumberEncoder, "sources fills"),
    "category_encoder": (CategoryEncoder, "sources codes fills"),
    "blank_encoder": (BlankEncoder, "sources"),
    "scaling": (Scaling, "name offset scale warp"),
    "warp": (Warp, "sources targets starts"),
    "metric": (Metric, "factor"),
    "snapshot": (Snapshot, "step seconds objective factor"),
    "place_encoder": (PlaceEncoder, "levels places"),
    # The trend.
    "trend": (Trend, "terms link members offset scale outputs later lexicons judges"),
    "terms": (Terms, "quantities fills knots levels"),
    "levels": (Levels, "columns views table starts"),
    "member": (Member, "bias components held"),
    "additive": (Additive, "effects"),
    "trees": (Trees, "forest"),
    "ngrams": (Ngrams, "weights"),
    "forest": (Forest, "trees splits thresholds masks leaves"),
    # Text.
    "text_model": (TextModel, "name revision checksum width"),
    "text_encoder": (TextEncoder, "model lexicons"),
    "lexicon": (Lexicon, "column vocabulary topics spelling"),
    "vocabulary": (Vocabulary, "hashes rarities"),
    "gram_weights": (GramWeights, "steps units"),
    "texts": (Texts, "pool places verbatim"),
    "strings": (Strings, "pool places verbatim"),
    "text_pool": (TextPool, "utf8 offsets embedded vectors"),
    # The index.
    "layout": (Layout, "frame tree"),
    "frame": (Frame, "centre scale rotation"),
    "tree": (Tree, "rows blocks labels block_boxes branch_boxes"),
    "boxes": (Boxes, "low high"),
    # The rows.
    "dataset": (
        Dataset,
        "schema values target groups numbers rows_sent ids group_names warnings lines cells "
        "corrected first_added",
    ),
    "values": (Values, "dense blocks"),
    "zoned_times": (ZonedTimes, "instants local"),
    "lines": (Lines, "rows lines"),
    "ids": (Ids, "text starts"),
    "schema": (
        Schema,
        "features ignored named width label label_position id_column group_column format "
        "task quantity carried time_column found text_model source_column entity_column "
        "ids_by_source",
    ),
    "feature": (
        Feature,
        "name position type categories unit clock century placeholders verbatim complete "
        "numbering local_time bare_unit sizes point_groups",
    ),
    "ignored": (Ignored, "name reason finding remedies"),
    "format": (
        Format,
        "type compression encoding delimiter header skip_rows sheet first_index decimal "
        "date_format missing_values",
    ),
}

RECORDS |= {name: record for task in all_tasks() for name, record in task.records.items()}
_NAMES = {kind: name for name, (kind, _) in RECORDS.items()}
ATTRIBUTES = {
    name: {field.partition("=")[0]: field.rpartition("=")[2] for field in listed.split()}
    for name, (_, listed) in RECORDS.items()
}


def dump(content: Any) -> Any:
    """An object that several others share becomes one dict, which pickle then writes once."""
    dumped: dict[int, tuple[Any, Any]] = {}  # by id, with the object, so that no id is used again

    def plain(value: Any) -> Any:
        if isinstance(value, TrainingOptions):  # their names are the API's, which never change
            text = orjson.dumps(value.model_dump(), option=orjson.OPT_SERIALIZE_NUMPY)
            return {"record": "options", "json": text.decode()}
        if isinstance(value, Values):
            value = value.compacted()
        if (name := _NAMES.get(type(value))) is None:
            if is_dataclass(value):
                raise TypeError(f"{type(value).__name__} has no line in RECORDS.")
            return each(plain, value)
        if id(value) not in dumped:
            fields = {key: plain(getattr(value, own)) for key, own in ATTRIBUTES[name].items()}
            dumped[id(value)] = {"record": name} | fields, value
        return dumped[id(value)][0]

    try:
        return plain(content)
    finally:
        dumped.clear()  # `plain` refers to itself, and would hold the rows until a collection


def load(value: Any) -> Any:
    is_record = isinstance(value, dict) and isinstance(value.get("record"), str)
    if not is_record:  # a dict by column may have a column named record
        return each(load, value)
    if (name := value["record"]) == "options":
        return parse(TrainingOptions, orjson.loads(value["json"]))
    given = {ATTRIBUTES[name][key]: load(value[key]) for key in value.keys() - {"record"}}
    return RECORDS[name][0](**given)


def each(convert: Callable[[Any], Any], value: Any) -> Any:
    """Convert what a dict or a list holds. A list of scalars, which may be long, is passed over."""
    if isinstance(value, dict):
        return {key: convert(item) for key, item in value.items()}
    if isinstance(value, list | tuple) and value and not isinstance(value[0], int | float | str):
        return list(map(convert, value))
    return value
