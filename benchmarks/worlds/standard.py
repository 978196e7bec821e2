"""What a statistician would do with the same sample. Nothing here uses Evenhand."""

import numpy as np
from scipy import stats

ALPHA = 0.05


def verdict(low, high, limits, joint=None):
    """Of some 95% intervals together; `joint` are those that allow for their number.

    It is marked, so that the study can count it beside Evenhand's own.
    """
    lower, upper = limits
    joint_low, joint_high = joint or (low, high)
    if np.any((np.asarray(joint_high) < lower) | (np.asarray(joint_low) > upper)):
        return "standard violation"
    is_inside = np.all((np.asarray(low) >= lower) & (np.asarray(high) <= upper))
    return "standard within" if is_inside else "standard inconclusive"


def wald(value, error, limits, df=np.inf):
    """Student's intervals for some estimates, with Bonferroni's correction for a violation."""
    value, error = np.atleast_1d(value), np.atleast_1d(error)
    near, far = (stats.t.isf(ALPHA / 2 / count, df) * error for count in (1, len(value)))
    return verdict(value - near, value + near, limits, (value - far, value + far))


def log_limits(min_ratio):
    return np.log(min_ratio), -np.log(min_ratio)


def welch(first, second):
    """The difference of two means, its standard error and its degrees of freedom."""
    test = stats.ttest_ind(first, second, equal_var=False)
    error = np.sqrt(stats.sem(first) ** 2 + stats.sem(second) ** 2)
    return np.mean(first) - np.mean(second), error, test.df


def jackknife(statistic, sums):
    """`sums` has a row of totals for each cluster, and `statistic` takes their sums as columns."""
    total = sums.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        without = statistic((total - sums).T)
        return statistic(total), np.sqrt((len(sums) - 1) * without.var()), len(sums) - 1


def score_tests(x1, n1, x2, n2, min_ratio, tests=None, only_lower=False):
    """Score tests of ratios of rates against both limits, with Bonferroni's correction."""

    def z(ratio):
        # The restricted estimates of Koopman (1984).
        middle = n1 * ratio + x1 + n2 + x2 * ratio
        root = np.sqrt(middle**2 - 4 * (n1 + n2) * ratio * (x1 + x2))
        p2 = (middle - root) / (2 * (n1 + n2) * ratio)
        variance = ratio * p2 * (1 - ratio * p2) / n1 + ratio**2 * p2 * (1 - p2) / n2
        with np.errstate(divide="ignore", invalid="ignore"):
            return (x1 / n1 - ratio * x2 / n2) / np.sqrt(variance)

    low, high = z(min_ratio), -np.inf if only_lower else z(1 / min_ratio)
    near, far = stats.norm.isf(ALPHA / 2 / np.array([1, tests or np.size(low)]))
    if np.any((low < -far) | (high > far)):
        return "standard violation"
    return "standard within" if np.all((low > near) & (high < -near)) else "standard inconclusive"
