"""`certify`."""

import pandas as pd
from sklearn.tree import DecisionTreeRegressor

import evenhand
from worlds import World, beside, holds


def hidden_corner(random, gap):
    """One group is marked down by `gap`, but only where nobody in the audited rows is."""
    past = pd.DataFrame([(g, x) for g in (0, 1) for x in range(20)], columns=["g", "x"])
    edge = random.integers(5, 19)
    score = random.integers(0, 8, 20)[past.x] / 8 - gap * past.g * (past.x > edge)
    model = DecisionTreeRegressor(random_state=0).fit(past, score)
    result = evenhand.certify(past[past.x <= edge], model=model, protected="g", tolerance=0.25)
    return result.verdict, holds(result.estimate("largest_change"), gap)


def under_another_name(random, gap):
    """The model reads a recoded copy of the attribute, which is wrong in one row of a hundred."""
    table = pd.DataFrame({"g": random.choice(["a", "b"], 500), "x": random.integers(0, 8, 500)})
    table["code"] = 7 * ((table.g == "b") ^ (random.random(500) < 0.01))
    inputs = table[["code", "x"]]
    model = DecisionTreeRegressor(random_state=0).fit(inputs, table.x / 8 - gap * (table.code > 0))
    result = evenhand.certify(table, model=model, protected="g", tolerance=0.25)
    return result.verdict, holds(result.estimate("largest_change"), gap)


WORLDS = beside(
    "None: this is a proof, and no estimate",
    World("a corner that no row reaches", hidden_corner, 0.25, 0.5, 0.125, in_ci=3),
    World("the attribute under another name", under_another_name, 0.25, 0.5, 0.125, in_ci=3),
)
