"""The fitted weights, and the sums that they make. tools/fit_weights.py writes weights.toml."""

from __future__ import annotations

import tomllib
from collections.abc import Sequence
from math import exp, log1p
from pathlib import Path
from typing import Literal

# A field's rule; a second clause; whether a field is right; a node as a record, before and after
# the fields are known; a record's rule; a field's values on a site with no labels, and its list; a
# value that `discover` may propose, and what it takes the pages to be about; two rows that
# `join` may pair, where a row has few partners and where it may have any number.
Model = Literal[
    "field",
    "fallback",
    "confidence",
    "anchor",
    "read_anchor",
    "record",
    "placement",
    "layout",
    "column",
    "subject",
    "pair",
    "duplicate",
]
Features = dict[str, float]

FILE = Path(__file__).with_name("weights.toml")
WEIGHTS: dict[str, Features] = tomllib.loads(FILE.read_text(encoding="utf-8"))


def score(model: Model, features: Features) -> float:
    weights = WEIGHTS[model]
    return round(sum([weights.get(name, 0.0) * value for name, value in features.items()]), 6)


def terms(model: Model, features: Features) -> Features:
    """Each feature's part in the score, largest first."""
    found = ((name, WEIGHTS[model].get(name, 0.0) * value) for name, value in features.items())
    return dict(sorted((each for each in found if each[1]), key=lambda each: (-abs(each[1]), each)))


def cost(features: Features) -> float:
    """What a literal costs FOIL or GOLEM: always something, and the more the lower it scores."""
    return round(log1p(exp(-score("field", features))), 6)


def chance(model: Model, features: Features) -> float:
    return softmax([score(model, features), 0.0])[0]


def softmax(scores: Sequence[float]) -> list[float]:
    top = max(scores)
    powers = [exp(each - top) for each in scores]
    total = sum(powers)
    return [each / total for each in powers]


def added(*parts: Features) -> Features:
    total: Features = {}
    for part in parts:
        for name, value in part.items():
            total[name] = total.get(name, 0.0) + value
    return total


def present(features: Features) -> Features:
    return {name: float(value) for name, value in features.items() if value}
