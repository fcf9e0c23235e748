"""The command line's grammar."""

import json
from argparse import (
    SUPPRESS,
    Action,
    ArgumentParser,
    ArgumentTypeError,
    Namespace,
    RawDescriptionHelpFormatter,
)
from collections.abc import Callable
from typing import Any, NoReturn, get_args

from nearmargin_client._cli import commands
from nearmargin_client._model import Plot
from nearmargin_client._session import DEFAULT_URL
from nearmargin_client._terminal import printable

_EPILOG = """\
NEARMARGIN_URL and NEARMARGIN_API_KEY point it at a service.

exit codes:
  0 done                        4 not found          8 service down or busy
  1 a fault in the service      5 key refused        9 --timeout passed
  2 bad usage, unreadable file  6 conflict         130 interrupted
  3 rows or options refused     7 the job failed   141 output closed
"""
# Arguments of the client's own methods, which are no options of the service.
_RESERVED = ("X", "y", "wait", "timeout", "idempotency_key")


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


class _Option(Action):
    """Gathers the service's options, as text, in `options`."""

    def __call__(self, _: ArgumentParser, args: Namespace, value: Any, flag: Any = None) -> None:
        args.options = args.options | dict(
            [value] if self.dest == "option" else [(self.dest, value)]
        )


def parser() -> ArgumentParser:
    root = _Parser(
        prog="nearmargin-cli",
        description="Train and use models on a nearmargin service.",
        epilog=_EPILOG,
        formatter_class=RawDescriptionHelpFormatter,
    )
    _add_shared(root)
    root.set_defaults(url=None, json=False, quiet=False, retries=5)
    group = root.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(
        name: str, run: Callable[..., Any], /, *operands: str, **options: str
    ) -> ArgumentParser:
        new = group.add_parser(name, help=run.__doc__, description=run.__doc__)
        new.set_defaults(command=run, options={}, usage=new.error)
        if "id" in operands:
            new.add_argument("id", metavar="ID", help="an id or an alias")
        if "alias" in operands:
            new.add_argument("alias", metavar="ALIAS")
        if "file" in operands or "file?" in operands:
            count: Any = "?" if "file?" in operands else None
            new.add_argument(
                "file", metavar="FILE", nargs=count, help="a table, or - for standard input"
            )
            text = "any other option of the service; an object is JSON, a list comma separated"
            new.add_argument(
                "-o", "--option", action=_Option, type=_pair, metavar="NAME=VALUE", help=text
            )
        for option, text in options.items():
            new.add_argument(f"--{option.replace('_', '-')}", action=_Option, help=text)
        _add_shared(new)
        return new

    job = {"label": "the label column's name or position", "name": "free text, to find it by"}
    structure = {
        "time_column": "when each row happened, or none; found by default",
        "group_column": "each row's patient or customer, or none; found by default",
    }
    train = command(
        "train",
        commands.train,
        "file",
        algorithm="auto by default",
        task="regression, to predict a number, or matching, to find duplicates",
        entity_column="for matching: each record's entity, where it is known",
        source_column="for matching: each record's source, or none; found by default",
        pairs="a file of a, b and same, in place of a label",
        text="columns to read as free text, comma separated",
        text_model="the sentence encoder, or none for words and characters alone",
        **job,
        **structure,
    )
    command(
        "preview", commands.preview, "file", label=job["label"], task="as in train", **structure
    )
    positive = {"positive": "the class of interest; the rarest by default"}
    flagging = positive | {"threshold": "predict that class from this probability up"}
    evidence, errors = "evidence, such as probabilities", "skip, to pass over unreadable rows"
    reasons = "how many of the largest effects to list"
    predicting = {"include": evidence, "errors": errors, "max_reasons": reasons, **flagging}
    command("predict", commands.predict, "id", "file", **predicting)
    batch = command("batch", commands.batch, "id", "file", name=job["name"], **predicting)
    result = command("result", commands.result)
    result.add_argument("id", metavar="BATCH", help="its id")
    for saves in (batch, result):
        saves.add_argument("path", metavar="PATH", nargs="?", help="a .csv or .parquet file")
    filters = {"where": "a filter, as JSON", "fields": "columns to show", "k": "how many rows"}
    command("neighbors", commands.neighbors, "id", "file?", ids="the model's own rows", **filters)
    match = command("match", commands.match, "id")
    match.add_argument("records", metavar="RECORD", nargs=2, type=json.loads, help="as JSON")
    match.add_argument("--reasons", action="store_true", help="each column's effect, in matching")
    shown = {"fields": filters["fields"]}
    entities = command(
        "entities", commands.entities, "id", min_size="2 lists the duplicates", **shown
    )
    entities.add_argument("--distinct", action="store_true", help="one row of each entity")
    entities.add_argument("path", metavar="PATH", nargs="?", help="a .csv or .parquet file to save")
    command("questions", commands.questions, "id", "file?", limit="at most this many", **shown)
    review = command(
        "review", commands.review, "id", "file?", limit="how many to ask; 10 by default"
    )
    command("transform", commands.transform, "id", "file")
    rows = command("rows", commands.rows, "id", label="only the rows with this label")
    rows.add_argument("--limit", type=_count, help="at most this many")
    command("columns", commands.columns, "id")
    command("holdout", commands.holdout, "id", limit="at most this many")
    command("metric", commands.metric, "id")
    command("steps", commands.steps, "id")
    command("projection", commands.projection, "id", limit="at most this many")
    command("download", commands.download, "id").add_argument("path", metavar="PATH")
    command("vectors", commands.vectors, "id").add_argument("path", metavar="PATH")
    top = "how many of the likeliest rows to give the precision of"
    by = "a column, to score each of its values or ranges"
    command("evaluate", commands.evaluate, "id", "file", at=top, by=by, **flagging)
    costs = {"cost_fp": "the cost of a false alarm", "cost_fn": "the cost of a miss"}
    command("curve", commands.curve, "id", **positive, **costs)
    command("card", commands.card, "id", by=by)
    command("importance", commands.importance, "id")
    plot = command("plot", commands.plot, "id", **positive, **costs)
    plot.add_argument("what", nargs="?", choices=get_args(Plot), default="margins")
    listing = command("list", commands.listing, status="only with this status", name="or this name")
    listing.set_defaults(kind="models")
    for kind in ("comparisons", "batches"):
        in_place: Any = {"action": "store_const", "const": kind, "help": "in place of models"}
        listing.add_argument(f"--{kind}", dest="kind", default=SUPPRESS, **in_place)
    listing.add_argument("--limit", type=_count, help="at most this many")
    show = command("show", commands.show, "id")
    show.add_argument("--wait", action="store_true", help="until its job ends")
    command("margins", commands.margins, "id", limit="how many suspects to list")
    command("bound", commands.bound, "id", delta="the chance of being wrong", gamma="the margin")
    methods, repeats = "algorithms, comma separated", "how many random splits"
    compare = command("compare", commands.compare, "file", methods=methods, repeats=repeats, **job)
    relearn = "the share of changed rows at which it learns again, or never"
    kept = {"keep": "how many of its own versions", "log_days": "how long to keep its answers"}
    alias = command("alias", commands.alias, relearn_after=relearn, **kept)
    alias.add_argument("alias", metavar="NAME", nargs="?", help="alone, prints its model's id")
    alias.add_argument("id", metavar="ID", nargs="?", help="the model to point it at")
    alias.add_argument("--delete", action="store_true", help="remove the alias")
    removals = {f"remove_{what}": "comma separated" for what in ("ids", "groups", "rows")}
    changes = {"relabel": "as JSON", "pairs": "for matching: a file of a, b and same", **removals}
    unknown = "skip, to pass over ids that it does not know"
    feedback = command("feedback", commands.feedback, "alias", "file?", errors=unknown, **changes)
    feedback.add_argument(
        "--erase", action="store_true", help="and delete each version that holds them"
    )
    command("change", commands.change, "alias").add_argument("number", type=_count, metavar="N")
    revise = command("revise", commands.revise, "id", "file?", **changes)
    revise.add_argument("--relearn", action="store_true", help="learn the metric again too")
    history = command("history", commands.history, "alias")
    history.add_argument("--limit", type=_count, default=20, help="at most this many")
    history.add_argument("--kept", action="store_true", help="only to models that still exist")
    rival = "another model, to try on the same rows"
    performance = command("performance", commands.performance, "alias", against=rival, by=by)
    performance.add_argument("--plot", action="store_true", help="as SVG")
    command("drift", commands.drift, "id", "file?")
    health = command("health", commands.health)
    health.add_argument("id", metavar="ID", nargs="?", help="an id or an alias")
    health.add_argument("--metrics", action="store_true", help="in Prometheus's text format")
    command("about", commands.about)
    command("signature", commands.signature, "id")
    infer = command("infer", commands.infer, "id")
    infer.add_argument("request", metavar="REQUEST", type=json.loads, help="as JSON")
    command("cancel", commands.cancel, "id")
    command("delete", commands.delete).add_argument("id", metavar="ID", help="an id, not an alias")
    for starts in (train, batch, compare, feedback, revise, review):
        starts.add_argument("--no-wait", action="store_true", help="print the id once it is queued")
    for waits in (train, batch, result, compare, show, feedback, revise, review):
        waits.add_argument("--timeout", type=float, metavar="SECONDS", help="then stop waiting")
    return root


def _add_shared(to: ArgumentParser) -> None:
    """Before the command or after it. A default here would undo what came before."""
    add = to.add_argument_group("for every command", argument_default=SUPPRESS).add_argument
    add("--url", help=f"the service; NEARMARGIN_URL or {DEFAULT_URL} by default")
    add("--json", action="store_true", help="print the service's whole answer as JSON")
    add("-q", "--quiet", action="store_true", help="no progress or warnings")
    add("--retries", type=_count, metavar="N", help="when it is down or busy; 5 by default")


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    if (name := name.replace("-", "_")) in _RESERVED:
        raise ArgumentTypeError(f"{name} cannot be set here")
    return name, value


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)
