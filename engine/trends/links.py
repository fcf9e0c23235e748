"""From a trend's scores to what it expects. Each link is the canonical one of its loss, so the
loss's gradient in the scores is the expected value less the observed one."""

from typing import Literal

import numpy as np

from engine._compute.arrays import Floats

Link = Literal["softmax", "identity", "log"]


def expected(link: Link, scores: Floats) -> Floats:
    if link == "identity":
        return scores
    if link == "log":
        return np.exp(scores.clip(max=30))
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def flat_scores(link: Link, outputs: Floats) -> Floats:
    """Those of a model with no terms."""
    mean = outputs.mean(axis=0)
    return mean if link == "identity" else np.log(mean + 0.1 / len(outputs))


def loss(link: Link, scores: Floats, outputs: Floats) -> tuple[float, Floats]:
    """The negative log-likelihood of (rows, outputs), and its gradient."""
    scores = np.asfortranarray(scores)  # numpy is slow to reduce short contiguous rows
    means = expected(link, scores)
    gradient = means - outputs
    if link == "identity":
        return float(np.vdot(gradient, gradient) / 2), gradient
    if link == "log":  # Poisson's, which keeps the mean right whatever the spread
        return float(np.sum(means - outputs * (scores + 1 - np.log(outputs + 1e-300)))), gradient
    return float(-np.log(np.einsum("ij,ij->i", means, outputs) + 1e-300).sum()), gradient
