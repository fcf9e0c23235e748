"""Each command gives its result twice: for `--json`, and as text. Its docstring is its help."""

import json
import re
import sys
from argparse import Namespace
from typing import Any

from nearmargin_client._batch import Batch
from nearmargin_client._cli import views
from nearmargin_client._cli.review import answers_to
from nearmargin_client._client import Client
from nearmargin_client._comparison import Comparison
from nearmargin_client._errors import Unavailable
from nearmargin_client._model import Model
from nearmargin_client._terminal import log_warnings, logger, printable
from nearmargin_client._values import Document

Output = tuple[Any, str]

_MATCHED = "distances", "probabilities"
_ID = re.compile(r"[a-z]_[0-9a-v]{24}")  # no alias may look like this


def train(client: Client, args: Namespace) -> Output:
    """train a model, and print its id"""
    model = client.train(_rows(args), wait=False, **args.options)
    record = model.info() if args.no_wait else _wait(model, args)
    logger.info("%s", views.subject(record))
    if record["evaluation"] is not None:
        logger.info("%s", views.score(record["evaluation"]))
    return record, model.id


def preview(client: Client, args: Namespace) -> Output:
    """show how a table would be read, and what is wrong with it"""
    read = client.preview(_rows(args), **args.options)
    log_warnings(read)
    return read, views.preview(read)


def revise(client: Client, args: Namespace) -> Output:
    """make a new model with rows added, removed or relabelled, and print its id"""
    options = args.options | ({"relearn": True} if args.relearn else {})
    model = client.model(args.id).revise(_rows(args) if args.file else b"", wait=False, **options)
    return model.info() if args.no_wait else _wait(model, args), model.id


def predict(client: Client, args: Namespace) -> Output:
    """print a label for each row, as CSV"""
    model = client.model(args.id)
    if args.json:
        return model.explain(_rows(args), **{"include": []} | args.options), ""
    return None, _printed(model.predict_csv(_rows(args), **args.options))


def batch(client: Client, args: Namespace) -> Output:
    """have the workers predict for a large file, and print the CSV or save it to PATH"""
    job = client.model(args.id).batch(_rows(args), wait=False, **args.options)
    return (job.info(), job.id) if args.no_wait else _result(job, args)


def result(client: Client, args: Namespace) -> Output:
    """wait for a batch, and print its CSV or save it to PATH"""
    return _result(client.batch(args.id), args)


def _result(job: Batch, args: Namespace) -> Output:
    record = _wait(job, args)
    if record["skipped_rows"]:
        logger.warning("Rows that were skipped: %d. See `error`.", record["skipped_rows"])
    if args.path is not None:
        return record | {"path": str(job.save(args.path))}, ""
    return record, "" if args.json else _printed(job.csv())


def card(client: Client, args: Namespace) -> Output:
    """print one page about a model, as HTML"""
    model = client.model(args.id)
    return (
        (model.card(**args.options), "") if args.json else (None, model.card_html(**args.options))
    )


def neighbors(client: Client, args: Namespace) -> Output:
    """list the training rows nearest to each row of a file, or to --ids"""
    if (args.file is None) != ("ids" in args.options):
        args.usage("give either FILE or --ids")
    found = client.model(args.id).neighbors(args.file and _rows(args), **args.options)
    return found, views.neighbors(found)


def match(client: Client, args: Namespace) -> Output:
    """say whether two records, each JSON text, are the same"""
    said = client.model(args.id).match([args.records], reasons=args.reasons)
    text = views.table([{key: said[key][0] for key in _MATCHED}], *_MATCHED)
    if args.reasons:
        text += "\n\n" + views.table(said["reasons"][0]["effects"], "column", "value", "effect")
    return said, text


def entities(client: Client, args: Namespace) -> Output:
    """print each row's entity as CSV, or save them to a file"""
    model = client.model(args.id)
    args.options = args.options | ({"distinct": True} if args.distinct else {})
    if args.path is not None:
        return {"path": str(model.save_entities(args.path, **args.options))}, ""
    if args.json:
        return model.entities(**args.options), ""
    return None, _printed(model.entities_csv(**args.options))


def questions(client: Client, args: Namespace) -> Output:
    """list the rows, of a file or of an alias's log, or the pairs that are most worth labelling"""
    asked = client.model(args.id).questions(args.file and _rows(args), **args.options)
    return asked, "\n\n".join(map(views.question, asked)) or "There is nothing to ask."


def review(client: Client, args: Namespace) -> Output:
    """answer a model's questions one by one, and print the model that learns from them"""
    if args.file == "-":
        args.usage("the answers come from standard input, so FILE cannot")
    model = client.model(args.id)
    classes = [each["label"] for each in model.info()["data"]["classes"]]
    answers = answers_to(model.questions(args.file, **args.options), classes)
    if not answers:
        logger.info("No question was answered, so nothing has changed.")
        return {"pairs": []}, ""
    if _ID.fullmatch(args.id):
        revised = model.revise(**answers, wait=False)
        return revised.info() if args.no_wait else _wait(revised, args), revised.id
    change = client.feedback(args.id, **answers, wait=not args.no_wait, timeout=args.timeout)
    return change, change["model_id"] or ""


def transform(client: Client, args: Namespace) -> Output:
    """print each row's point in the learned space, as CSV"""
    points = client.model(args.id).transform(_rows(args), **args.options)
    return points, "\n".join(",".join(map(str, point)) for point in points)


def rows(client: Client, args: Namespace) -> Output:
    """list a model's rows"""
    found = client.model(args.id).rows(limit=args.limit, **args.options)
    return found, views.table(found, "row", "line", "id", "label", "group")


def columns(client: Client, args: Namespace) -> Output:
    """list a model's columns, with their commonest values"""
    found = client.model(args.id).columns()
    brief = [each | {"values": ", ".join(map(str, each["values"][:5]))} for each in found]
    return found, views.table(brief, "name", "type", "values")


def holdout(client: Client, args: Namespace) -> Output:
    """list the held-out rows, with what was predicted for each"""
    report = client.model(args.id).holdout(**args.options)
    return report, views.table(report["predictions"], "row", "id", "label", "prediction")


def metric(client: Client, args: Namespace) -> Output:
    """show each column's share of the distance; --json has the matrices"""
    report = client.model(args.id).metric()
    shares = [{"name": name, "share": share} for name, share in report["importance"].items()]
    return report, views.table(shares, "name", "share")


def steps(client: Client, args: Namespace) -> Output:
    """show how the metric improved as it was learned"""
    report = client.model(args.id).history()
    return report, views.table(report["steps"], "step", "objective", "mean_margin", "holdout_error")


def projection(client: Client, args: Namespace) -> Output:
    """list the rows on two axes of the learned space"""
    report = client.model(args.id).projection(**args.options)
    return report, views.table(report["points"], "row", "id", "label", "x", "y")


def download(client: Client, args: Namespace) -> Output:
    """save the model as a file, for engine.load"""
    return {"path": str(client.model(args.id).download(args.path))}, ""


def vectors(client: Client, args: Namespace) -> Output:
    """save every row's point, as .parquet, .csv or .npy"""
    return {"path": str(client.model(args.id).vectors(args.path))}, ""


def evaluate(client: Client, args: Namespace) -> Output:
    """score a model on labelled rows"""
    scores = client.model(args.id).evaluate(_rows(args), **args.options)
    log_warnings(scores)
    return scores, views.scores(scores)


def curve(client: Client, args: Namespace) -> Output:
    """show what each threshold would flag, and the one that costs least"""
    report = client.model(args.id).curve(**args.options)
    return report, views.curve(report)


def importance(client: Client, args: Namespace) -> Output:
    """show how much each column is worth"""
    report = client.model(args.id).importance()
    return report, views.importance(report)


def plot(client: Client, args: Namespace) -> Output:
    """print a plot, as SVG"""
    job = _job(client, args.id)
    if isinstance(job, Batch):
        args.usage("a batch has no plot")
        return None, ""
    svg = job.plot(args.what, **args.options) if isinstance(job, Model) else job.plot()
    return {"svg": svg}, svg


def listing(client: Client, args: Namespace) -> Output:
    """list the models, newest first"""
    records = getattr(client, args.kind)(limit=args.limit, **args.options)
    return records, views.jobs(records, scored=args.kind == "models")


def show(client: Client, args: Namespace) -> Output:
    """describe a model, a comparison or a batch"""
    job = _job(client, args.id)
    record = _wait(job, args) if args.wait else job.info()
    view = {Model: views.model, Comparison: views.comparison, Batch: views.batch}[type(job)]
    return record, view(record)


def margins(client: Client, args: Namespace) -> Output:
    """show the margins, and the rows that look mislabelled"""
    report = client.model(args.id).margins(**args.options)
    return report, views.margins(report)


def bound(client: Client, args: Namespace) -> Output:
    """bound the error on unseen rows"""
    report = client.model(args.id).bound(**args.options)
    return report, views.bound(report)


def compare(client: Client, args: Namespace) -> Output:
    """score several methods on the same splits"""
    comparison = client.compare(_rows(args), wait=False, **args.options)
    if args.no_wait:
        return comparison.info(), comparison.id
    record = _wait(comparison, args)
    return record, views.comparison(record)


def alias(client: Client, args: Namespace) -> Output:
    """list the aliases, or show, set or remove one"""
    if args.delete:
        if args.alias is None or args.id is not None:
            args.usage("--delete takes a NAME alone")
        client.delete_alias(args.alias)
        return {"deleted": args.alias}, ""
    if args.alias is None:
        aliases = client.aliases()
        return aliases, views.table(aliases, "alias", "model_id", "previous", "updated_at")
    if args.id is None and not args.options:
        found = client.alias(args.alias)
    else:
        settings: Document = {key: None if v == "never" else v for key, v in args.options.items()}
        found = client.set_alias(args.alias, args.id or args.alias, **settings)
    return found, found["model_id"]


def feedback(client: Client, args: Namespace) -> Output:
    """add, replace, remove or erase an alias's rows, and print the model that serves them"""
    options = args.options | ({"erase": True} if args.erase else {})
    waiting = {"wait": not args.no_wait, "timeout": args.timeout}
    rows = _rows(args) if args.file else b""  # beside a file, options may be written as text
    change = client.feedback(args.alias, rows, **waiting, **options)
    return change, change["model_id"] or ""


def change(client: Client, args: Namespace) -> Output:
    """print how one change to an alias stands"""
    found = client.change(args.alias, args.number)
    return found, found["status"]


def history(client: Client, args: Namespace) -> Output:
    """list an alias's moves, newest first"""
    moves = client.history(args.alias, limit=args.limit, kept=args.kept or None)
    return moves, views.table(moves, "at", "model_id", "cause", "detail")


def performance(client: Client, args: Namespace) -> Output:
    """show how often an alias was right, and whether another model would do better"""
    if args.plot:
        return {"svg": (svg := client.plot_performance(args.alias))}, svg
    report = client.performance(args.alias, **args.options)
    log_warnings(report.get("against") or {})
    return report, views.performance(report)


def drift(client: Client, args: Namespace) -> Output:
    """say whether a file's rows, or an alias's logged ones, are still like the training rows"""
    report = client.model(args.id).drift(args.file and _rows(args), **args.options)
    log_warnings(report)
    return report, views.drift(report)


def health(client: Client, args: Namespace) -> Output:
    """say whether the service, or one model, is ready; or print the service's metrics"""
    if args.metrics:
        return {"metrics": (text := client.metrics())}, text
    if not client.is_ready():
        waking = "is running, but is not ready. Its first start takes a few minutes to compile"
        state = waking if client.is_live() else "does not answer"
        raise Unavailable("unavailable", f"The service {state}.")
    if args.id is not None and not client.model(args.id).is_ready():
        raise Unavailable("unavailable", f"There is no ready model {args.id!r}.")
    return {"status": "ok"}, "ready"


def about(client: Client, args: Namespace) -> Output:
    """print the service's name and version"""
    said = client.about()
    return said, f"{said['name']} {said['version']}"


def signature(client: Client, args: Namespace) -> Output:
    """list a model's tensors in the Open Inference Protocol"""
    said = client.model(args.id).signature()
    return said, views.table([*said["inputs"], *said["outputs"]], "name", "datatype", "shape")


def infer(client: Client, args: Namespace) -> Output:
    """answer a request of the Open Inference Protocol, as JSON"""
    said = client.model(args.id).infer(args.request)
    return said, json.dumps(said)


def cancel(client: Client, args: Namespace) -> Output:
    """stop a job, and keep its record"""
    record = _job(client, args.id).cancel()
    return record, record["status"]


def delete(client: Client, args: Namespace) -> Output:
    """remove a model, a comparison or a batch, and stop its job"""
    _job(client, args.id).delete()
    return {"deleted": args.id}, ""


def _rows(args: Namespace) -> str | bytes:
    if args.file != "-":
        return args.file
    return sys.stdin.buffer.read() if sys.stdin else b""


def _printed(table: str) -> str:
    return table.replace("\r\n", "\n").removesuffix("\n")


def _job(client: Client, id: str) -> Model | Comparison | Batch:
    kind = id[0] if _ID.fullmatch(id) else "m"
    return (
        client.comparison(id)
        if kind == "c"
        else client.batch(id)
        if kind == "b"
        else client.model(id)
    )


def _wait(job: Model | Comparison | Batch, args: Namespace) -> Document:
    try:
        return job.wait(timeout=args.timeout)
    except KeyboardInterrupt:
        logger.error("The job goes on. `nearmargin-cli delete %s` stops it.", printable(job.id))
        raise
