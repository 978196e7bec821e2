"""`certify`."""

import pandas as pd
from sklearn.tree import DecisionTreeRegressor

import evenhand
from worlds import World, holds


def hidden_corner(random, gap):
    """One group is marked down by `gap`, but only where nobody in the audited rows is."""
    past = pd.DataFrame([(g, x) for g in (0, 1) for x in range(20)], columns=["g", "x"])
    edge = random.integers(5, 19)
    score = random.integers(0, 8, 20)[past.x] / 8 - gap * past.g * (past.x > edge)
    model = DecisionTreeRegressor(random_state=0).fit(past, score)
    result = evenhand.certify(past[past.x <= edge], model=model, protected="g", tolerance=0.25)
    return result.verdict, holds(result.estimate("largest_change"), gap)


WORLDS = [World("a corner that no row reaches", hidden_corner, 0.25, 0.5, 0.125, in_ci=3)]
