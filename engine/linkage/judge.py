"""The judge of a pair, in three stages.

Fellegi and Sunter's model needs no marks. A linear term on all the measures corrects it. Then the
pair's rivals take their share, or where marks are many, trees weigh all of that together.
"""

from dataclasses import dataclass

import numpy as np

from engine._compute.arrays import Floats, Singles
from engine._compute.kernels import kernel
from engine.linkage import comparisons as measure
from engine.linkage.fellegi_sunter import FellegiSunter
from engine.linkage.fields import Field
from engine.linkage.levels import BLANK, Agreement
from engine.linkage.rivals import CLAIM, bounded
from engine.linkage.tokens import GRAM
from engine.trends.forest import Forest

_NOTHING_TO_COMPARE = -10.0  # the most that the log-odds can be, where a record is blank


def similarity(measures: Singles) -> Singles:
    """The cosine of two whole records' letter n-grams, which is 0 where one is blank."""
    return np.nan_to_num(measures[:, -1, measure.COSINE + GRAM])


@dataclass(frozen=True, eq=False)
class Judge:
    fields: list[Field]
    prior: FellegiSunter
    coefficients: Floats | None = None
    forest: Forest | None = None

    def terms(self, measures: Singles) -> tuple[Floats, Singles]:
        """The prior's log-odds, and the linear stage's terms, each of about unit size."""
        agreement = Agreement.of(measures, self.fields)
        weights = self.prior.weights(agreement)
        log_odds = self.prior.log_odds(agreement, weights)
        others = weights.T / 5, log_odds[:, None] / 5, agreement.levels.T == BLANK
        width = measures.shape[1] * measure.MEASURES
        terms = np.ones((len(measures), width + 2 * len(weights) + 2), np.float32)
        terms[:, width:-1] = np.hstack(others)
        _write_centred(measures, terms)
        return log_odds, terms

    def alone(self, measures: Singles) -> Floats:
        """A pair's log-odds, before its rivals are heard."""
        if self.coefficients is None:
            agreement = Agreement.of(measures, self.fields)
            log_odds = self.prior.log_odds(agreement, self.prior.weights(agreement))
        else:
            log_odds, terms = self.terms(measures)
            log_odds += np.einsum("ij,j->i", terms, self.coefficients.astype(np.float32))
        return _unless_blank(log_odds, measures)

    def among_rivals(self, measures: Singles, alone: Floats, rivals: Singles) -> Floats:
        """`rivals` is (2, pairs, scores): the best on each side."""
        if self.forest is None:
            return _unless_blank(contested(alone, rivals), measures)
        log_odds = np.zeros((len(alone), 1))
        self.forest.add_to(log_odds, tree_features(measures, alone, rivals))
        return _unless_blank(log_odds[:, 0], measures)


def contested(alone: Floats, rivals: Singles) -> Floats:
    return bounded(alone) - np.logaddexp(0, rivals[..., CLAIM]).sum(axis=0)


def tree_features(measures: Singles, alone: Floats, rivals: Singles) -> Floats:
    own = np.c_[similarity(measures), alone, bounded(alone)]
    margins = np.sort(own - rivals.clip(min=-100), axis=0)
    return np.hstack([_flat(measures), own[:, :2], *margins, contested(alone, rivals)[:, None]])


@kernel
def _write_centred(measures: Singles, terms: Singles) -> None:
    """Each measure from -0.5 to 0.5, and 0 for a blank. Only an equal value's rarity counts."""
    for pair in range(len(measures)):
        for field in range(measures.shape[1]):
            is_record = field == measures.shape[1] - 1
            for at in range(measure.MEASURES):
                value = measures[pair, field, at]
                if is_record and measure.CODE_FOUND <= at < measure.CODES_MISSED:
                    value /= 10
                elif not is_record and at == measure.RARITY:
                    value *= measures[pair, field, measure.EQUAL] / 10
                centred = 0 if np.isnan(value) else min(value, 1) - 0.5
                terms[pair, field * measure.MEASURES + at] = centred


def _flat(measures: Singles) -> Singles:
    return measures.reshape(len(measures), measures.shape[1] * measures.shape[2])


def _unless_blank(log_odds: Floats, measures: Singles) -> Floats:
    is_blank = np.isnan(measures[:, -1, measure.COSINE + GRAM])
    return np.where(is_blank, np.minimum(log_odds, _NOTHING_TO_COMPARE), log_odds)
