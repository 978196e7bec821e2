"""The survey design, and figures with intervals that a `Measure` can hold."""

from evenhand.data.cells import totals
from evenhand.stats.arrays import Floats, Ints, Mask, at_least, critical_value, divide
from evenhand.stats.auc import auc, placements_of
from evenhand.stats.design import SamplingError, SurveyDesign
from evenhand.stats.moments import LARGEST, Moments
from evenhand.stats.resampling import (
    cells_by_group,
    drawn_weights,
    error_of_terms,
    percentiles,
    resampled_figures,
)
from evenhand.stats.samples import Means, Rates, Sample
from evenhand.stats.uneven import TAILS, UnevenFigures

__all__ = [
    "LARGEST",
    "TAILS",
    "Floats",
    "Ints",
    "Mask",
    "Means",
    "Moments",
    "Rates",
    "Sample",
    "SamplingError",
    "SurveyDesign",
    "UnevenFigures",
    "at_least",
    "auc",
    "cells_by_group",
    "critical_value",
    "divide",
    "drawn_weights",
    "error_of_terms",
    "percentiles",
    "placements_of",
    "resampled_figures",
    "totals",
]
