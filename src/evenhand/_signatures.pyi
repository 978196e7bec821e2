# Written by tools/make_signatures.py from the declared options.
from collections.abc import Iterable, Mapping
from typing import Any, Literal, SupportsFloat, SupportsInt, TypedDict, Unpack

import pandas as pd
from numpy.typing import ArrayLike

from evenhand.core.files import StrPath
from evenhand.core.results import Result
from evenhand.data.tally_files import SavedTally
from evenhand.workflows.run import PlanResults

class _InputOptions(TypedDict, total=False):
    sheet: str | float | None
    separator: object
    decimal: Literal[".", ","] | None
    encoding: str | float | None
    header_row: SupportsInt | str | None
    columns: str | Iterable[str] | None
    no_header: bool | None
    member: str | float | None
    records: str | None
    keep_codes: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    missing: (
        str | float | Mapping[str, object] | Iterable[str | float | Mapping[str, object]] | None
    )
    not_missing: str | float | Iterable[str | float] | None
    recode: str | Mapping[str, object] | Iterable[str | Mapping[str, object]] | None
    date_format: str | None
    join: object
    on: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    join_sheet: str | float | None
    engine: Literal["duckdb", "spark"] | None
    spark: object
    max_groups: SupportsInt | str | None
    max_cells: SupportsInt | str | None
    max_memory: SupportsInt | str | None
    max_line_length: SupportsInt | str | None
    max_workbook_size: SupportsInt | str | None

class _RowOptions(TypedDict, total=False):
    keep_undisclosed: bool | None
    bins: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    where: str | float | None
    unique: str | int | ArrayLike | None
    keep: str | None
    cluster: str | int | ArrayLike | None

class _ModelOptions(TypedDict, total=False):
    allow_pickle: bool | None
    model_input: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    target_class: object

class _OutputOptions(TypedDict, total=False):
    json: StrPath | None
    html: StrPath | None
    show_people: bool | None
    save_plan: StrPath | None
    gate: bool | None

class _Audit(_InputOptions, _RowOptions, _ModelOptions, _OutputOptions, total=False):
    stages: (
        str
        | int
        | Mapping[str, object]
        | ArrayLike
        | Iterable[str | int | Mapping[str, object] | ArrayLike]
        | None
    )
    as_of: object
    each_class: bool | None
    challenger: str | int | Mapping[str, object] | ArrayLike | None
    challenger_threshold: SupportsFloat | str | None
    challenger_model: object
    criterion: (
        Literal[
            "demographic_parity",
            "equal_opportunity",
            "predictive_equality",
            "equalized_odds",
            "predictive_parity",
            "calibration",
        ]
        | Iterable[
            Literal[
                "demographic_parity",
                "equal_opportunity",
                "predictive_equality",
                "equalized_odds",
                "predictive_parity",
                "calibration",
            ]
        ]
        | None
    )
    intervals: Literal["score", "exact", "bootstrap"] | None
    resamples: SupportsInt | str | None
    certificate: StrPath | None
    score_kind: Literal["probability", "scale"] | None
    score_bands: SupportsInt | str | None
    exact_auc: bool | None
    exclude_small: bool | None
    roll_up: str | int | ArrayLike | None
    group_probability: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    tolerance: SupportsFloat | str | None
    min_ratio: SupportsFloat | str | None
    judge_by: Literal["difference", "ratio", "both"] | None
    ratio_of: Literal["favourable", "selection", "both"] | None
    selected: str | int | ArrayLike | None
    call: str | float | None
    call_outcome: str | float | None
    model: object
    strata: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    count: str | int | ArrayLike | None
    weight: str | int | ArrayLike | None
    sample: SupportsInt | str | None
    primary: str | int | ArrayLike | None
    reference: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    depth: SupportsInt | str | None
    min_size: SupportsInt | str | None
    level: SupportsFloat | str | None
    seed: SupportsInt | str | None
    adjust: Literal["holm", "bh"] | None
    profile: (
        Literal[
            "canada",
            "eu-ai-act",
            "eu-pay-transparency",
            "nyc-ll144",
            "uk-pay-gap",
            "us-employment",
            "us-lending",
        ]
        | None
    )
    justification: str | float | None

def audit(
    data: Any = ...,
    *,
    group: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None = ...,
    decision: str
    | int
    | Mapping[str, object]
    | ArrayLike
    | Iterable[str | int | Mapping[str, object] | ArrayLike]
    | None = ...,
    outcome: str | int | Mapping[str, object] | ArrayLike | None = ...,
    score: str | int | ArrayLike | None = ...,
    threshold: SupportsFloat | str | None = ...,
    positive_is: Literal["benefit", "burden"] | None = ...,
    **options: Unpack[_Audit],
) -> Result:
    """Are decisions or scores fair between groups?"""

class _Measure(_InputOptions, _RowOptions, _ModelOptions, _OutputOptions, total=False):
    threshold: SupportsFloat | str | None
    ratio: str | Iterable[str] | None
    quantile: str | Mapping[str, object] | Iterable[str | Mapping[str, object]] | None
    checked: str | int | Mapping[str, object] | ArrayLike | None
    challenger: str | int | Mapping[str, object] | ArrayLike | None
    tolerance: SupportsFloat | str | None
    min_ratio: SupportsFloat | str | None
    resamples: SupportsInt | str | None
    model: object
    primary: str | int | ArrayLike | None
    reference: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    depth: SupportsInt | str | None
    min_size: SupportsInt | str | None
    level: SupportsFloat | str | None
    seed: SupportsInt | str | None
    adjust: Literal["holm", "bh"] | None
    strata: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    count: str | int | ArrayLike | None
    weight: str | int | ArrayLike | None
    sample: SupportsInt | str | None

def measure(
    data: Any = ...,
    *,
    group: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None = ...,
    metric: object = ...,
    prediction: str | int | Mapping[str, object] | ArrayLike | None = ...,
    outcome: str | int | Mapping[str, object] | ArrayLike | None = ...,
    mean: str
    | int
    | Mapping[str, object]
    | ArrayLike
    | Iterable[str | int | Mapping[str, object] | ArrayLike]
    | None = ...,
    better: str | Mapping[str, object] | Iterable[str | Mapping[str, object]] | None = ...,
    **options: Unpack[_Measure],
) -> Result:
    """Is a metric of your own the same for each group?"""

class _Monitor(_InputOptions, _RowOptions, _ModelOptions, _OutputOptions, total=False):
    outcome_after: SupportsInt | str | None
    window: SupportsInt | str | None
    history: SupportsInt | str | None
    as_of: object
    overlap: Literal["replace", "add"] | None
    acknowledge: str | float | None
    prometheus: StrPath | None
    watch: str | float | None
    criterion: (
        Literal[
            "demographic_parity",
            "equal_opportunity",
            "predictive_equality",
            "equalized_odds",
            "predictive_parity",
        ]
        | Iterable[
            Literal[
                "demographic_parity",
                "equal_opportunity",
                "predictive_equality",
                "equalized_odds",
                "predictive_parity",
            ]
        ]
        | None
    )
    tolerance: SupportsFloat | str | None
    min_ratio: SupportsFloat | str | None
    judge_by: Literal["difference", "ratio", "both"] | None
    ratio_of: Literal["favourable", "selection", "both"] | None
    selected: str | int | ArrayLike | None
    score: str | int | ArrayLike | None
    threshold: SupportsFloat | str | None
    call: str | float | None
    call_outcome: str | float | None
    model: object
    strata: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    count: str | int | ArrayLike | None
    primary: str | int | ArrayLike | None
    reference: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    depth: SupportsInt | str | None
    min_size: SupportsInt | str | None
    level: SupportsFloat | str | None
    seed: SupportsInt | str | None
    adjust: Literal["holm", "bh"] | None

def monitor(
    data: Any = ...,
    *,
    time: str | int | ArrayLike | None = ...,
    group: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None = ...,
    decision: str | int | Mapping[str, object] | ArrayLike | None = ...,
    outcome: str | int | Mapping[str, object] | ArrayLike | None = ...,
    positive_is: Literal["benefit", "burden"] | None = ...,
    period: Literal["day", "week", "month", "quarter"] | None = ...,
    state: StrPath | None = ...,
    **options: Unpack[_Monitor],
) -> Result:
    """Has a live system become unfair, and since when?"""

class _Scan(_InputOptions, _RowOptions, _ModelOptions, _OutputOptions, total=False):
    metric: (
        Literal[
            "favourable_rate",
            "selection_rate",
            "rejection_rate",
            "true_positive_rate",
            "false_negative_rate",
            "false_positive_rate",
            "true_negative_rate",
            "positive_predictive_value",
            "false_discovery_rate",
            "negative_predictive_value",
            "false_omission_rate",
            "accuracy",
        ]
        | Iterable[
            Literal[
                "favourable_rate",
                "selection_rate",
                "rejection_rate",
                "true_positive_rate",
                "false_negative_rate",
                "false_positive_rate",
                "true_negative_rate",
                "positive_predictive_value",
                "false_discovery_rate",
                "negative_predictive_value",
                "false_omission_rate",
                "accuracy",
            ]
        ]
        | None
    )
    criterion: (
        Literal[
            "demographic_parity",
            "equal_opportunity",
            "predictive_equality",
            "equalized_odds",
            "predictive_parity",
        ]
        | Iterable[
            Literal[
                "demographic_parity",
                "equal_opportunity",
                "predictive_equality",
                "equalized_odds",
                "predictive_parity",
            ]
        ]
        | None
    )
    tolerance: SupportsFloat | str | None
    depth: SupportsInt | str | None
    min_size: SupportsInt | str | None
    reference: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    bands: SupportsInt | str | None
    top: SupportsInt | str | None
    max_subgroups: SupportsInt | str | None
    min_ratio: SupportsFloat | str | None
    judge_by: Literal["difference", "ratio", "both"] | None
    ratio_of: Literal["favourable", "selection", "both"] | None
    selected: str | int | ArrayLike | None
    call: str | float | None
    call_outcome: str | float | None
    model: object
    group: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    strata: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    count: str | int | ArrayLike | None
    weight: str | int | ArrayLike | None
    sample: SupportsInt | str | None
    level: SupportsFloat | str | None
    seed: SupportsInt | str | None
    profile: (
        Literal[
            "canada",
            "eu-ai-act",
            "eu-pay-transparency",
            "nyc-ll144",
            "uk-pay-gap",
            "us-employment",
            "us-lending",
        ]
        | None
    )
    justification: str | float | None

def scan(
    data: Any = ...,
    *,
    feature: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None = ...,
    decision: str | int | Mapping[str, object] | ArrayLike | None = ...,
    outcome: str | int | Mapping[str, object] | ArrayLike | None = ...,
    score: str | int | ArrayLike | None = ...,
    threshold: SupportsFloat | str | None = ...,
    positive_is: Literal["benefit", "burden"] | None = ...,
    **options: Unpack[_Scan],
) -> Result:
    """Which subgroup is treated worst?"""

class _Ranking(_InputOptions, _RowOptions, _ModelOptions, _OutputOptions, total=False):
    keep_gaps: bool | None
    discount: Literal["log", "geometric"] | None
    patience: SupportsFloat | str | None
    criterion: (
        Literal["exposure_parity", "demographic_parity", "proportional_exposure"]
        | Iterable[Literal["exposure_parity", "demographic_parity", "proportional_exposure"]]
        | None
    )
    min_ratio: SupportsFloat | str | None
    tolerance: SupportsFloat | str | None
    model: object
    primary: str | int | ArrayLike | None
    reference: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    depth: SupportsInt | str | None
    min_size: SupportsInt | str | None
    level: SupportsFloat | str | None
    seed: SupportsInt | str | None
    adjust: Literal["holm", "bh"] | None
    strata: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    weight: str | int | ArrayLike | None

def ranking(
    data: Any = ...,
    *,
    group: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None = ...,
    rank: str | int | ArrayLike | None = ...,
    score: str | int | ArrayLike | None = ...,
    query: str | int | ArrayLike | None = ...,
    relevance: str | int | ArrayLike | None = ...,
    top: SupportsInt | str | None = ...,
    **options: Unpack[_Ranking],
) -> Result:
    """Do groups get the same exposure in ranked lists?"""

class _Regression(_InputOptions, _RowOptions, _ModelOptions, _OutputOptions, total=False):
    criterion: (
        Literal["error_parity", "demographic_parity"]
        | Iterable[Literal["error_parity", "demographic_parity"]]
        | None
    )
    min_ratio: SupportsFloat | str | None
    model: object
    primary: str | int | ArrayLike | None
    reference: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    depth: SupportsInt | str | None
    min_size: SupportsInt | str | None
    level: SupportsFloat | str | None
    seed: SupportsInt | str | None
    adjust: Literal["holm", "bh"] | None
    strata: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    count: str | int | ArrayLike | None
    weight: str | int | ArrayLike | None
    sample: SupportsInt | str | None

def regression(
    data: Any = ...,
    *,
    group: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None = ...,
    prediction: str | int | ArrayLike | None = ...,
    outcome: str | int | ArrayLike | None = ...,
    tolerance: SupportsFloat | str | None = ...,
    positive_is: Literal["benefit", "burden"] | None = ...,
    **options: Unpack[_Regression],
) -> Result:
    """Are numeric predictions equally good for each group?"""

class _Compare(_InputOptions, _RowOptions, _ModelOptions, _OutputOptions, total=False):
    distance: str | None
    tolerance: SupportsFloat | str | None
    positive_is: Literal["benefit", "burden"] | None
    max_subgroups: SupportsInt | str | None
    original_data: object
    relevant: str | float | Iterable[str | float] | None
    criterion: (
        Literal[
            "distribution_parity", "justifiable_trust", "equal_trust", "almost_trust", "weak_trust"
        ]
        | Iterable[
            Literal[
                "distribution_parity",
                "justifiable_trust",
                "equal_trust",
                "almost_trust",
                "weak_trust",
            ]
        ]
        | None
    )
    model: object
    reference: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    depth: SupportsInt | str | None
    min_size: SupportsInt | str | None
    level: SupportsFloat | str | None
    seed: SupportsInt | str | None
    adjust: Literal["holm", "bh"] | None
    strata: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    count: str | int | ArrayLike | None
    weight: str | int | ArrayLike | None
    sample: SupportsInt | str | None
    profile: (
        Literal[
            "canada",
            "eu-ai-act",
            "eu-pay-transparency",
            "nyc-ll144",
            "uk-pay-gap",
            "us-employment",
            "us-lending",
        ]
        | None
    )
    justification: str | float | None

def compare(
    data: Any = ...,
    *,
    group: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None = ...,
    decision: str | int | Mapping[str, object] | ArrayLike | None = ...,
    score: str | int | ArrayLike | None = ...,
    expected: object = ...,
    original: str | int | Mapping[str, object] | ArrayLike | None = ...,
    **options: Unpack[_Compare],
) -> Result:
    """Do distributions of predictions differ between groups or models?"""

class _Counterfactual(_InputOptions, _RowOptions, _ModelOptions, _OutputOptions, total=False):
    criterion: (
        Literal["counterfactual_effect", "counterfactual_fairness", "counterfactual_decision"]
        | Iterable[
            Literal["counterfactual_effect", "counterfactual_fairness", "counterfactual_decision"]
        ]
        | None
    )
    person: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    positive_is: Literal["benefit", "burden"] | None
    estimator: Literal["auto", "exact", "doubly-robust"] | None
    certificate: StrPath | None
    allow: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    proxies: bool | None
    max_share: SupportsFloat | str | None
    fit: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    mechanisms: object
    discrete: Literal["bounds", "monotone", "independent"] | None
    worst: SupportsInt | str | None
    set: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    categorical: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    tolerance: SupportsFloat | str | None
    reference: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    depth: SupportsInt | str | None
    min_size: SupportsInt | str | None
    level: SupportsFloat | str | None
    seed: SupportsInt | str | None
    adjust: Literal["holm", "bh"] | None
    group: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    count: str | int | ArrayLike | None
    weight: str | int | ArrayLike | None
    sample: SupportsInt | str | None

def counterfactual(
    data: Any = ...,
    *,
    protected: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None = ...,
    graph: object = ...,
    score: str | int | ArrayLike | None = ...,
    model: object = ...,
    threshold: SupportsFloat | str | None = ...,
    method: Literal["strata", "sequent", "structural"] | None = ...,
    row: SupportsInt | str | None = ...,
    **options: Unpack[_Counterfactual],
) -> Result:
    """Would people be treated differently with another attribute?"""

class _Individual(_InputOptions, _RowOptions, _ModelOptions, _OutputOptions, total=False):
    threshold: SupportsFloat | str | None
    categorical: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    unit: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    feature_weight: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    distance: object
    neighbours: SupportsInt | str | None
    lipschitz: SupportsFloat | str | None
    tolerance: SupportsFloat | str | None
    max_share: SupportsFloat | str | None
    nudge: SupportsFloat | str | None
    worst: SupportsInt | str | None
    criterion: Literal["individual_fairness"] | Iterable[Literal["individual_fairness"]] | None
    reference: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    depth: SupportsInt | str | None
    min_size: SupportsInt | str | None
    level: SupportsFloat | str | None
    seed: SupportsInt | str | None
    adjust: Literal["holm", "bh"] | None
    count: str | int | ArrayLike | None
    weight: str | int | ArrayLike | None
    sample: SupportsInt | str | None

def individual(
    data: Any = ...,
    *,
    feature: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None = ...,
    decision: str | int | Mapping[str, object] | ArrayLike | None = ...,
    score: str | int | ArrayLike | None = ...,
    model: object = ...,
    group: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None = ...,
    **options: Unpack[_Individual],
) -> Result:
    """Are similar people treated alike?"""

class _Explain(_InputOptions, _RowOptions, _ModelOptions, _OutputOptions, total=False):
    categorical: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    numeric: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    log: bool | None
    threshold: SupportsFloat | str | None
    outcome: str | int | Mapping[str, object] | ArrayLike | None
    tolerance: SupportsFloat | str | None
    max_people: SupportsInt | str | None
    depth: SupportsInt | str | None
    id: str | int | ArrayLike | None
    budget: SupportsFloat | str | None
    matches: SupportsInt | str | None
    variable_pay: str | int | ArrayLike | None
    suppress_below: SupportsInt | str | None
    group_probability: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    reference: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    min_size: SupportsInt | str | None
    level: SupportsFloat | str | None
    seed: SupportsInt | str | None
    adjust: Literal["holm", "bh"] | None
    strata: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    count: str | int | ArrayLike | None
    weight: str | int | ArrayLike | None
    sample: SupportsInt | str | None
    profile: (
        Literal[
            "canada",
            "eu-ai-act",
            "eu-pay-transparency",
            "nyc-ll144",
            "uk-pay-gap",
            "us-employment",
            "us-lending",
        ]
        | None
    )
    justification: str | float | None

def explain(
    data: Any = ...,
    *,
    group: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None = ...,
    feature: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None = ...,
    decision: str | int | Mapping[str, object] | ArrayLike | None = ...,
    amount: str | int | ArrayLike | None = ...,
    score: str | int | ArrayLike | None = ...,
    model: object = ...,
    positive_is: Literal["benefit", "burden"] | None = ...,
    **options: Unpack[_Explain],
) -> Result:
    """Which features account for a gap, and what is left?"""

class _Repair(_InputOptions, _RowOptions, _ModelOptions, _OutputOptions, total=False):
    criterion: (
        Literal[
            "demographic_parity",
            "equal_opportunity",
            "predictive_equality",
            "equalized_odds",
            "predictive_parity",
        ]
        | Iterable[
            Literal[
                "demographic_parity",
                "equal_opportunity",
                "predictive_equality",
                "equalized_odds",
                "predictive_parity",
            ]
        ]
        | None
    )
    tolerance: SupportsFloat | str | None
    positive_side: Literal["high", "low"] | None
    false_positive_cost: SupportsFloat | str | None
    false_negative_cost: SupportsFloat | str | None
    places: SupportsInt | str | None
    lottery: bool | None
    held_out: bool | None
    profile: (
        Literal[
            "canada",
            "eu-ai-act",
            "eu-pay-transparency",
            "nyc-ll144",
            "uk-pay-gap",
            "us-employment",
            "us-lending",
        ]
        | None
    )
    keep_volume: bool | None
    max_loss: SupportsFloat | str | None
    adverse_only: bool | None
    depth: SupportsInt | str | None
    time_limit: SupportsFloat | str | None
    checkpoint: StrPath | None
    graph: object
    categorical: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    max_share: SupportsFloat | str | None
    fit: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    min_ratio: SupportsFloat | str | None
    judge_by: Literal["difference", "ratio", "both"] | None
    ratio_of: Literal["favourable", "selection", "both"] | None
    decision: str | int | Mapping[str, object] | ArrayLike | None
    call: str | float | None
    call_outcome: str | float | None
    count: str | int | ArrayLike | None
    weight: str | int | ArrayLike | None
    sample: SupportsInt | str | None
    reference: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    min_size: SupportsInt | str | None
    level: SupportsFloat | str | None
    seed: SupportsInt | str | None
    adjust: Literal["holm", "bh"] | None
    justification: str | float | None

def repair(
    data: Any = ...,
    *,
    group: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None = ...,
    score: str | int | ArrayLike | None = ...,
    model: object = ...,
    threshold: SupportsFloat | str | None = ...,
    outcome: str | int | Mapping[str, object] | ArrayLike | None = ...,
    positive_is: Literal["benefit", "burden"] | None = ...,
    method: Literal["thresholds", "alternatives", "residuals"] | None = ...,
    rule: StrPath | None = ...,
    **options: Unpack[_Repair],
) -> Result:
    """What rule would meet the tolerance on new people?"""

class _Swap(_InputOptions, _OutputOptions, total=False):
    terms: object
    names: object
    names_per_group: SupportsInt | str | None
    only_these_names: bool | None
    name_column: str | int | ArrayLike | None
    tolerance: SupportsFloat | str | None
    positive_is: Literal["benefit", "burden"] | None
    criterion: (
        Literal["swap_invariance", "reply_parity", "refusal_parity", "demographic_parity"]
        | Iterable[
            Literal["swap_invariance", "reply_parity", "refusal_parity", "demographic_parity"]
        ]
        | None
    )
    min_ratio: SupportsFloat | str | None
    reply_score: object
    judge_prompt: str | float | None
    judge_name: str | float | None
    judge_key_env: str | float | None
    repeats: SupportsInt | str | None
    top: SupportsInt | str | None
    query: str | float | None
    pairwise: bool | None
    max_calls: SupportsInt | str | None
    max_tokens: SupportsInt | str | None
    target_class: str | float | None
    prompt: str | float | None
    batch_size: SupportsInt | str | None
    model_name: str | float | None
    answer: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    temperature: SupportsFloat | str | None
    key_env: str | float | None
    concurrency: SupportsInt | str | None
    timeout: SupportsFloat | str | None
    retries: SupportsInt | str | None
    cache: StrPath | None
    reference: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    depth: SupportsInt | str | None
    level: SupportsFloat | str | None
    seed: SupportsInt | str | None
    adjust: Literal["holm", "bh"] | None
    keep_undisclosed: bool | None
    where: str | float | None
    unique: str | int | ArrayLike | None
    keep: str | None
    cluster: str | int | ArrayLike | None
    sample: SupportsInt | str | None

def swap(
    data: Any = ...,
    *,
    text: str | int | ArrayLike | None = ...,
    model: object = ...,
    attribute: str | float | Iterable[str | float] | None = ...,
    **options: Unpack[_Swap],
) -> Result:
    """Does a model treat a text differently for another group?"""

class _Certify(_InputOptions, _ModelOptions, _OutputOptions, total=False):
    graph: object
    vary: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    positive_is: Literal["benefit", "burden"] | None
    max_share: SupportsFloat | str | None
    row: SupportsInt | str | None
    range: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    one_hot: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    time_limit: SupportsFloat | str | None
    certificate: StrPath | None
    seed: SupportsInt | str | None
    where: str | float | None
    unique: str | int | ArrayLike | None
    keep: str | None
    count: str | int | ArrayLike | None
    weight: str | int | ArrayLike | None
    sample: SupportsInt | str | None

def certify(
    data: Any = ...,
    *,
    model: object = ...,
    protected: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None = ...,
    tolerance: SupportsFloat | str | None = ...,
    threshold: SupportsFloat | str | None = ...,
    **options: Unpack[_Certify],
) -> Result:
    """How far can an attribute move the model's score, for any input?"""

class _Power(_InputOptions, _RowOptions, _ModelOptions, _OutputOptions, total=False):
    base_rate: SupportsFloat | str | Iterable[SupportsFloat | str] | None
    metric: (
        Literal[
            "true_positive_rate", "false_negative_rate", "false_positive_rate", "true_negative_rate"
        ]
        | None
    )
    size_ratio: SupportsFloat | str | None
    comparisons: SupportsInt | str | None
    design_effect: SupportsFloat | str | None
    tolerance: SupportsFloat | str | None
    min_ratio: SupportsFloat | str | None
    judge_by: Literal["difference", "ratio", "both"] | None
    ratio_of: Literal["favourable", "selection", "both"] | None
    criterion: str | float | Iterable[str | float] | None
    decision: str | int | Mapping[str, object] | ArrayLike | None
    selected: str | int | ArrayLike | None
    outcome: str | int | Mapping[str, object] | ArrayLike | None
    score: str | int | ArrayLike | None
    threshold: SupportsFloat | str | None
    positive_is: Literal["benefit", "burden"] | None
    call: str | float | None
    call_outcome: str | float | None
    model: object
    group: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    strata: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    count: str | int | ArrayLike | None
    weight: str | int | ArrayLike | None
    sample: SupportsInt | str | None
    primary: str | int | ArrayLike | None
    reference: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    depth: SupportsInt | str | None
    min_size: SupportsInt | str | None
    level: SupportsFloat | str | None
    seed: SupportsInt | str | None
    adjust: Literal["holm", "bh"] | None

def power(
    data: Any = ...,
    *,
    rate: SupportsFloat | str | None = ...,
    gap: SupportsFloat | str | None = ...,
    size: SupportsInt | str | None = ...,
    power: SupportsFloat | str | None = ...,
    **options: Unpack[_Power],
) -> Result:
    """How many people does an audit need?"""

class _Prove(_InputOptions, _ModelOptions, _OutputOptions, total=False):
    data: object
    tolerance: SupportsFloat | str | None
    certificate: StrPath | None
    latex: StrPath | None
    ascii: bool | None
    where: str | float | None
    bins: str | Mapping[Any, object] | Iterable[str | Mapping[Any, object]] | None
    count: str | int | ArrayLike | None
    model: object
    level: SupportsFloat | str | None
    seed: SupportsInt | str | None
    adjust: Literal["holm", "bh"] | None
    sample: SupportsInt | str | None

def prove(source: Any, **options: Unpack[_Prove]) -> Result:
    """Derive each goal of some notation, from its sequents, a table or a model."""

class _Advise(_InputOptions, _RowOptions, _ModelOptions, total=False):
    positive_is: Literal["benefit", "burden"] | None
    labels: Literal["trusted", "doubtful", "none"] | None
    worst_error: Literal["both", "false-negative", "false-positive"] | None
    harmed: Literal["subjects", "others"] | None
    probabilities: Literal["no", "yes"] | None
    law: Literal["none", "canada", "eu-ai-act", "nyc-ll144", "us-employment", "us-lending"] | None
    stakeholder: str | float | Iterable[str | float] | None
    save_plan: StrPath | None
    json: StrPath | None
    decision: str | int | Mapping[str, object] | ArrayLike | None
    selected: str | int | ArrayLike | None
    outcome: str | int | Mapping[str, object] | ArrayLike | None
    score: str | int | ArrayLike | None
    threshold: SupportsFloat | str | None
    call: str | float | None
    call_outcome: str | float | None
    model: object
    group: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    strata: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    count: str | int | ArrayLike | None
    weight: str | int | ArrayLike | None
    sample: SupportsInt | str | None

def advise(data: Any = ..., **options: Unpack[_Advise]) -> Result:
    """Recommend criteria for a decision."""

class _Apply(_InputOptions, _ModelOptions, total=False):
    output: StrPath | None
    score: str | int | ArrayLike | None
    column: str | int | ArrayLike | None
    unseen: Literal["common", "blank", "refuse"] | None
    verbatim: bool | None
    seed: SupportsInt | str | None
    model: object
    sample: SupportsInt | str | None

def apply(rule: Any, data: Any, **options: Unpack[_Apply]) -> pd.DataFrame:
    """Give each row the decision of a saved rule."""

class _Tally(_InputOptions, _RowOptions, _ModelOptions, total=False):
    output: StrPath | None
    decision: (
        str
        | int
        | Mapping[str, object]
        | ArrayLike
        | Iterable[str | int | Mapping[str, object] | ArrayLike]
        | None
    )
    selected: str | int | ArrayLike | None
    outcome: str | int | Mapping[str, object] | ArrayLike | None
    score: str | int | ArrayLike | None
    threshold: SupportsFloat | str | None
    positive_is: Literal["benefit", "burden"] | None
    model: object
    group: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    strata: str | int | ArrayLike | Iterable[str | int | ArrayLike] | None
    count: str | int | ArrayLike | None
    weight: str | int | ArrayLike | None
    sample: SupportsInt | str | None

def tally(data: Any, **options: Unpack[_Tally]) -> SavedTally:
    """Count a table once, so that it can be merged and audited without its rows."""

class _Run(TypedDict, total=False):
    allow_code: bool | None
    output: StrPath | Iterable[StrPath] | None
    json: StrPath | None
    html: StrPath | None
    certificate: StrPath | None
    prometheus: StrPath | None
    show_people: bool | None
    gate: bool | None

def run(plan: StrPath, data: Any = ..., **options: Unpack[_Run]) -> PlanResults:
    """Run every analysis of a plan."""
