"""The declarations of the features, which features.toml holds."""

from __future__ import annotations

import tomllib
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

Model = Literal[
    "field",
    "fallback",
    "confidence",
    "anchor",
    "read_anchor",
    "record",
    "placement",
    "guess",
    "layout",
    "list",
    "column",
    "record_column",
    "subject",
    "match",
    "pair",
    "duplicate",
]
Features = dict[str, float]  # the value of each feature, by its name

SIGNS = {"favourable": 1, "unfavourable": -1, "either": 0, "intercept": 0}
INTERCEPT_FIRMNESS = 0.1  # no prior knows the size of an intercept


class Feature(NamedTuple):
    name: str
    model: Model
    sign: int  # of its weight: 1, -1, or 0 if it may have either
    prior: float  # the weight that fitting draws it towards
    firmness: float  # how hard fitting draws it there


@cache
def declared(model: Model) -> dict[str, Feature]:
    """Return the features of a model, by name."""
    table = _declarations()[model]
    features = {}
    for group, sign in SIGNS.items():
        firmness = INTERCEPT_FIRMNESS if group == "intercept" else table["firmness"]
        shared = (_declarations()[other] for other in table.get("shares", ()))
        for name in (name for each in (table, *shared) for name in each.get(group, ())):
            features[name] = Feature(name, model, sign, sign * table["size"], firmness)
    return features


def feature_named(model: Model, name: str) -> Feature:
    """Return a feature's declaration. "test: class" is declared as "test:", with its whole family.

    Raises LookupError for a name that is not declared.
    """
    family, colon, _ = name.partition(":")
    if (feature := declared(model).get(name) or declared(model).get(family + colon)) is None:
        raise LookupError(f"scoring/features.toml declares no feature {name!r} under [{model}]")
    return feature._replace(name=name)


@cache
def _declarations() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("features.toml").read_text(encoding="utf-8"))


def added(*parts: Features) -> Features:
    """Return the sum of each feature over the parts."""
    total: Features = {}
    for part in parts:
        for name, value in part.items():
            total[name] = total.get(name, 0.0) + value
    return total


def present(features: Features) -> Features:
    """Return the features that are not zero, with truth values as 1.0."""
    return {name: float(value) for name, value in features.items() if value}


def values_of(model: Model, features: Features, *names: str) -> list[float]:
    """Return the values of the named features, which are zero where they are absent."""
    return [features.get(feature_named(model, name).name, 0.0) for name in names]
