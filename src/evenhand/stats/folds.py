"""Folds for fitting on some people and testing on others, which never part a cluster."""

from dataclasses import dataclass

import numpy as np

from evenhand.stats.arrays import Ints, Mask


@dataclass(frozen=True)
class Folds:
    """Each person's fold, for cross-validation."""

    fold: Ints
    priority: Ints
    """A random order of the people, by which to take only some of them."""
    count: int

    @classmethod
    def draw(
        cls, people: int, clusters: Ints | None, count: int, random: np.random.Generator
    ) -> "Folds":
        priority = random.permutation(people)
        if clusters is None:
            return cls(priority % count, priority, count)
        _, first, cluster = np.unique(clusters, return_index=True, return_inverse=True)
        return cls((priority[first].argsort().argsort() % count)[cluster], priority, count)

    def some(self, among: Mask, most: int) -> Ints:
        """At most so many of these people, at random."""
        people = np.flatnonzero(among)
        return people[np.argsort(self.priority[people])[:most]]
