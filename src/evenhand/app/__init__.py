"""The local web app of `evenhand serve`: forms over the same plans that the command runs."""
