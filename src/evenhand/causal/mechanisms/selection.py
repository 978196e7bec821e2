"""Choose between fits by their loss on people whom they have not seen."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from evenhand.stats.arrays import Floats, Ints
from evenhand.stats.folds import Folds

MOST_TRIAL_PEOPLE = 20_000
FEWEST_FOR_BOOSTING = 300
_LEAST_GAIN = 0.001


@dataclass(frozen=True)
class TwoFoldValidation:
    """Two folds of the people; nobody shares a cluster with somebody in the other fold."""

    first: Ints
    second: Ints
    weights: Floats
    seed: int

    @classmethod
    def draw(cls, units: Ints, weights: Floats, random: np.random.Generator) -> TwoFoldValidation:
        folds = Folds.draw(len(units), units, 2, random)
        first, second = (folds.some(folds.fold == at, MOST_TRIAL_PEOPLE // 2) for at in range(2))
        return cls(first, second, weights, int(random.integers(2**31)))

    @property
    def folds(self) -> tuple[tuple[Ints, Ints], ...]:
        """Whom to train on and whom to test on. The tested make up `people`, in order."""
        return (self.second, self.first), (self.first, self.second)

    @property
    def people(self) -> Ints:
        return np.concatenate([self.first, self.second])

    def mean(self, losses: Floats) -> float:
        return float(np.average(losses, weights=self.weights[self.people]))

    def shown_gain(self, loss: Floats, rival: Floats, errors: float) -> float:
        """The share of the loss that a rival removes, less so many standard errors."""
        weights = self.weights[self.people] / self.weights[self.people].sum()
        gain = self.mean(loss - rival)
        error = np.linalg.norm(weights * (loss - rival - gain))
        return float(gain - errors * error) / (self.mean(loss) or 1.0)

    def best(self, losses: Mapping[str, Floats]) -> str:
        """The earliest fit that no later one clearly beats."""
        chosen, *rivals = losses
        for rival in rivals:
            if self.shown_gain(losses[chosen], losses[rival], errors=1) > _LEAST_GAIN:
                chosen = rival
        return chosen


def booster(kind: str, people: int, seed: int, rounds: int | None = None) -> Any:
    """A `Regressor` or a `Classifier` of boosted trees. Without `rounds`, it stops early."""
    from sklearn import ensemble

    return getattr(ensemble, f"HistGradientBoosting{kind}")(
        learning_rate=0.2,
        max_iter=rounds or 200,
        max_leaf_nodes=12,
        min_samples_leaf=int(np.clip(people // 200, 10, 100)),
        l2_regularization=1.0,
        early_stopping=rounds is None,
        validation_fraction=0.2,
        n_iter_no_change=5,
        tol=1e-4,
        random_state=seed,
    )
