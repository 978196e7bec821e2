"""A lender's model. It learnt from old rules, which refused every woman of 75 or more.

Nobody in loans.csv is that old, so no test on those rows can see it.
"""

from itertools import product

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

cases = product(["female", "male"], range(18, 91), range(41))
past = pd.DataFrame(cases, columns=["sex", "age", "debt"])
approved = (past.debt <= 18) & ~((past.sex == "female") & (past.age >= 75))

encoder = make_column_transformer((OneHotEncoder(), ["sex"]), remainder="passthrough")
model = make_pipeline(encoder, DecisionTreeClassifier(random_state=0)).fit(past, approved)
