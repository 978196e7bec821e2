"""Reads the features: numbers are cut into bands in the engine, and everything is counted once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from evenhand.analyses.scan import conditions
from evenhand.analyses.scan.conditions import SearchFeature
from evenhand.analyses.scan.options import ScanOptions
from evenhand.core.errors import BadOptionsError, TooLargeError
from evenhand.data import Dataset, Label, Labels, Number, Query, Tally
from evenhand.data.conditions import source_column
from evenhand.data.histograms import histograms
from evenhand.data.values.typed import holds_amounts
from evenhand.data.values.words import is_number
from evenhand.judge.decisions.reading import Decision, read_decisions

Edges = dict[str, tuple[float, ...]]
_MOST_VALUES = 200


def feature_columns(table: Dataset, options: ScanOptions) -> list[str]:
    """The real names of the --group and --feature columns."""
    columns = list(dict.fromkeys(map(table.column, (*options.group, *options.feature))))
    for role in ("decision", "outcome", "score"):
        spec = getattr(options, role)
        if spec and (column := source_column(table, spec)) in columns:
            raise BadOptionsError(
                f'"{column}" is both the {role} and a feature, and would only find itself; '
                "leave it out of the features"
            )
    return columns


def count_cells(
    table: Dataset, options: ScanOptions, columns: Sequence[str]
) -> tuple[Tally, Decision, Edges]:
    """The tally by every feature, decision and outcome; and where numbers were cut."""
    edges = {table.column(name): cuts for name, cuts in options.bins.items()}
    others = [table.column(name) for name in (*options.strata, *options.reference)]
    for name in edges.keys() - {*columns, *others}:
        raise BadOptionsError(f'--bins cuts "{name}", which is not a feature; add --feature {name}')
    for name in (name for name in options.strata if table.column(name) in columns):
        raise BadOptionsError(f'"{name}" is both a --feature and --strata; keep one')
    edges |= _automatic_edges(table, options, [c for c in columns if c not in (*edges, *others)])
    groups = {*map(table.column, options.group)}
    labels = {
        f"feature {at}": Label(column, is_group=column in groups)
        for at, column in enumerate(columns)
    }
    labels |= {f"reference {name}": Label(name, required=True) for name in options.reference}
    _, tally, (decision,) = read_decisions(table, replace(options, group=(), bins=edges), labels)
    return tally, decision, edges


def _automatic_edges(table: Dataset, options: ScanOptions, columns: Sequence[str]) -> Edges:
    amounts = [name for name in columns if holds_amounts(table, name, _MOST_VALUES)]
    numeric = {f"x{at}": name for at, name in enumerate(amounts)}
    if not numeric:
        return {}
    numbers = {
        key: Number(name, allow_infinite=True, required=False) for key, name in numeric.items()
    }
    query = Query(table, replace(options, group=(), bins={}, cluster=None), numbers=numbers)
    cuts = {
        numeric[key]: each.in_equal_shares(options.bands, slack=0.2 / options.bands)
        for key, each in histograms(query, list(numeric)).items()
        if len(each) > options.bands
    }
    finite = {name: tuple(each[np.isfinite(each)].tolist()) for name, each in cuts.items()}
    return {name: edges for name, edges in finite.items() if edges}


def features_of(tally: Tally, edges: Mapping[str, Sequence[float]]) -> list[SearchFeature]:
    own = [labels for name, labels in tally.labels.items() if name.startswith("feature ")]
    return [_feature(labels, edges.get(labels.column)) for labels in own]


def _feature(labels: Labels, edges: Sequence[float] | None) -> SearchFeature:
    name, values = labels.column, labels.values
    if len(values) > _MOST_VALUES:
        raise TooLargeError(
            f'"{name}" has {len(values):,} different values, and the limit is {_MOST_VALUES}; '
            f"leave it out if it identifies people, or if it is a quantity give --bins {name}=X,X"
        )
    if edges and isinstance(edges[0], str):
        return conditions.categorical(name, values, labels.codes)
    if edges and len(values) > 1:
        # Empty bands have no label, so each edge is read from the band that it opens.
        opening = [float(value.split()[0]) for value in values[1:]]
        return conditions.banded(name, opening, labels.codes)
    if len(values) > 1 and all(map(is_number, values)):
        return conditions.ordered(name, values, labels.codes)
    return conditions.categorical(name, values, labels.codes)


def check_size(features: Sequence[SearchFeature], strata: int, options: ScanOptions) -> None:
    by_depth = [1] + [0] * options.depth
    for feature in features:
        for depth in range(options.depth, 0, -1):
            by_depth[depth] += by_depth[depth - 1] * max(len(feature.wording), feature.size)
    total = strata * sum(by_depth[1:])
    # Each set of features costs about as much as this many subgroups.
    sets = 1000 * strata * math.comb(len(features), min(options.depth, len(features)))
    if max(total, sets) > options.max_subgroups:
        raise TooLargeError(
            f"{len(features)} features at depth {options.depth} form {total:,} subgroups, too many "
            "to try; give fewer features or strata, lower --depth or --bands, or raise "
            "--max-subgroups"
        )
