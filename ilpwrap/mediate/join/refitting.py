"""What a few answers say of the other pairs, and which pair to ask about next.

The answers correct each pair's log odds by a Bayesian logistic regression on its features and its
columns, in Laplace's approximation. With no answers there is no correction.
"""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from ilpwrap.mediate.join.vectors import Array

# How far the log odds of one join may be off: as a whole, and for each feature's usual spread.
BIAS_SPREAD, FEATURE_SPREAD = 2.0, 0.2
NEWTON_STEPS = 20


class Refit:
    """`features` has a row for each pair. `is_open` marks the pairs that no better one excludes."""

    def __init__(self, log_odds: Array, features: Array, is_open: Array) -> None:
        self.log_odds, self.is_open = log_odds, is_open
        doubt = self.doubt(expit(log_odds)) + 1e-9
        is_known = ~np.isnan(features)
        weights = doubt[:, None] * is_known + 1e-12
        mean = np.average(np.nan_to_num(features), axis=0, weights=weights)
        centred = np.nan_to_num(features - mean)
        spread = np.sqrt(np.average(centred**2, axis=0, weights=weights)) + 0.1
        # Scaled so, each coefficient has a standard normal prior.
        bias = np.full((len(log_odds), 1), BIAS_SPREAD)
        self.design = np.hstack([bias, FEATURE_SPREAD * centred / spread])

    def doubt(self, chances: Array) -> Array:
        return np.asarray(chances * (1 - chances) * self.is_open)

    def posterior(self, answers: dict[int, bool]) -> tuple[Array, Array]:
        """Return the mean and the covariance of the coefficients, given some pairs' answers."""
        asked = list(answers)
        design, said = self.design[asked], np.array(list(answers.values()), float)
        mean = np.zeros(self.design.shape[1])
        for step in range(NEWTON_STEPS):
            chances = expit(self.log_odds[asked] + design @ mean)
            curvature = np.eye(len(mean)) + (design.T * chances * (1 - chances)) @ design
            move = np.linalg.solve(curvature, design.T @ (said - chances) - mean)
            mean += move / max(1, np.abs(move).max() * (1 + step / 4))  # a full step may overshoot
        return mean, np.linalg.inv(curvature)

    def chances(self, answers: dict[int, bool]) -> Array:
        return np.asarray(expit(self.log_odds + self.design @ self.posterior(answers)[0]))

    def most_telling(self, answers: dict[int, bool], may_ask: Array) -> int | None:
        """Return the pair whose answer promises to settle most of the doubt about the others."""
        mean, covariance = self.posterior(answers)
        doubt = self.doubt(expit(self.log_odds + self.design @ mean))
        moved = self.design @ covariance
        borderline = (self.design.T * doubt) @ self.design
        settled = ((moved @ borderline) * moved).sum(axis=1) / (
            1 + doubt * (moved * self.design).sum(axis=1)
        )
        worth = doubt * (1 + settled) * may_ask
        return int(worth.argmax()) if worth.any() else None
