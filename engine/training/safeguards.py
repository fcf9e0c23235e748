"""What keeps a fitted model honest about rows and labels that are out of the ordinary."""

from dataclasses import replace

import numpy as np

from engine._compute.arrays import Bools, Floats, Ints, sample, shuffled
from engine._compute.threads import parallel_map
from engine.model import Predictor
from engine.model.assessment import CLEAR_LEAD, lead
from engine.model.domain import Domain, radius_of
from engine.model.options import MethodOptions
from engine.model.predictor import Fit
from engine.rules.policy import Policy
from engine.tables import Dataset, Values

_MAX_QUERIES, _MAX_VOTERS = 1000, 3000  # fewer voters lie further off, which errs towards trust
_MAX_SHUFFLED_COLUMNS, _MAX_SHUFFLED_CELLS = 20, 2400
_MAX_REGION = 32  # rows that vote on a shuffled one
_LIGHT, _SLIGHT = 0.015, 0.1  # of all the columns' weight; of the most that one column is worth

Trials = list[tuple[Predictor, Dataset]]  # rows, and a fit that was learned without them


def without_wild_labels(data: Dataset) -> Dataset:
    """The rows to learn from."""
    return data.among(data.task.wild_labels(data), invert=True)


def safeguarded(
    data: Dataset, learned: Predictor, options: MethodOptions, scored: Fit | None = None
) -> Fit:
    """`learned` holds the rows without wild labels. A refit has no folds in which to try new rows,
    and goes by the fit that was `scored`."""
    task, fit = data.task, learned.fit
    if "predictions" not in task.offers:
        return fit
    fit = replace(fit, bounds=task.bounds(learned.data), by_residual=task.by_residual)
    if len(wild := data.among(learned.data.numbers, invert=True)):
        fit = replace(fit, wild=wild.numbers, stand_ins=learned.predict(wild.values))
    if scored and (known := scored.domain):
        domain = replace(Domain.fit(data, fit.space), near=known.near, far=known.far)
        return replace(fit, domain=domain.with_minor(known.is_minor))
    if not (trials := _trials(learned)):
        return fit
    nearest, has_encoder = (
        np.concatenate(parallel_map(_nearest, trials)),
        bool(data.schema.text_model),
    )
    domain = Domain.fit(data, fit.space).with_distances(nearest, has_encoder=has_encoder)
    if options.algorithm == "auto" or fit.space.recipe.learns:  # else all count, as was asked
        domain = domain.with_minor(_minor_columns(domain, trials))
    return replace(fit, domain=domain)


def _trials(predictor: Predictor) -> Trials:
    data, trials = predictor.data, []
    scorable = data.y.scorable(data.groups)
    for judge, places in predictor.as_if_new(scorable[sample(len(scorable), _MAX_QUERIES, 1)]):
        voters = judge.data.take(sample(len(judge.data), _MAX_VOTERS))
        if np.ptp(voters.groups):
            trials.append((Predictor(voters, judge.fit), data.take(places)))
    return trials


def _nearest(trial: tuple[Predictor, Dataset]) -> Floats:
    """Each row's distance to a row of another group, over the radius of the space."""
    judge, rows = trial
    found = judge.reference.index.nearest(judge.fit.space.embed(rows.values), leave_out=rows.groups)
    return found.distances[:, 0] / radius_of(judge.reference.points)


def _minor_columns(domain: Domain, trials: Trials) -> Bools:
    """A metric seldom drops a useless quantity, so the heaviest are shuffled to see their worth."""
    quantities = np.flatnonzero(domain.is_quantity)
    is_minor = domain.is_quantity & (domain.weights < min(_LIGHT, _SLIGHT * domain.weights.max()))
    if not 0 < len(quantities) <= 5 * _MAX_SHUFFLED_COLUMNS:
        return is_minor
    columns = quantities[np.argsort(-domain.weights[quantities])[:_MAX_SHUFFLED_COLUMNS]]
    most = _MAX_SHUFFLED_CELLS // (len(columns) + 1) // len(trials) + 1
    trials = [(judge, rows.take(sample(len(rows), most))) for judge, rows in trials]
    losses = np.hstack(parallel_map(lambda trial: _shuffled_losses(*trial, columns), trials))
    rises = losses[1:] - losses[0]
    groups = np.concatenate([rows.groups for _, rows in trials])
    is_clear = np.array([lead(rise, groups) > CLEAR_LEAD for rise in rises])
    worth = rises.mean(axis=1)
    is_slight = worth < _SLIGHT * worth.max(where=is_clear, initial=0)
    is_minor[columns] = ~is_clear & (is_slight | is_minor[columns])
    return is_minor


def _shuffled_losses(judge: Predictor, rows: Dataset, columns: Ints) -> Floats:
    """(1 + columns, rows): as the rows are, and then with each of the columns shuffled."""
    donors = rows.values[shuffled(len(rows))]
    versions = [rows.values, *(rows.values.with_column(column, donors) for column in columns)]
    repeated = rows.at(np.tile(np.arange(len(rows)), len(versions)))
    batch = replace(repeated, values=Values.concatenate(versions))
    rule = judge.fit.rule
    if rule.voter.size("k", len(judge.data)) > _MAX_REGION:  # which is slow, and shows no more
        rule = replace(rule, params=rule.params | {"k": _MAX_REGION})
    return judge.assess(batch, rule, Policy(), repeated).losses.reshape(len(versions), -1)
