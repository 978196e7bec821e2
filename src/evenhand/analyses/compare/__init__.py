"""Do distributions of predictions differ between groups, from a target, or between models?"""
