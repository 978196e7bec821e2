"""The calculus' test of a person's score p against the counterfactual mean q."""
