"""Every option in a signature has an effect, or else is refused or reported as having none."""

import ast
import inspect
import json
from pathlib import Path

import pytest
from contract_examples import EXAMPLES
from option_values import OWN, VALUES, table

import evenhand
from evenhand.analyses.registry import ANALYSES
from evenhand.data.options import InputOptions
from evenhand.render.files import rendered

TESTS = Path(__file__).resolve().parents[1]
# How files are read is the same for every analysis, and is tested with the readers.
READING = {entry.name for entry in InputOptions.declared()} - {"sample"}
# These need a server or a file of their own.
ELSEWHERE = {
    "allow_pickle": "models/test_models.py",
    "mechanisms": "structural/test_structural_usage.py",
    **dict.fromkeys(
        ["prompt", "model_name", "answer", "key_env", "concurrency", "timeout", "retries", "cache"],
        "swap/test_swap_endpoint.py",
    ),
    "temperature": "swap/test_swap_endpoint.py",
    **dict.fromkeys(
        ["judge_prompt", "judge_name", "judge_key_env", "max_calls", "max_tokens"],
        "swap/test_swap_language_models.py",
    ),
    **dict.fromkeys(
        ["selected", "stages", "keep", "keep_undisclosed"], "data/test_data_preparing.py"
    ),
    "call": "render/test_first_page.py",
    "call_outcome": "render/test_first_page.py",
    **dict.fromkeys(["state", "overlap", "acknowledge"], "monitor/test_monitor_state.py"),
    "batch_size": "models/test_models.py",
    "watch": "monitor/test_monitor_state.py",
    "exact_auc": "scores/test_binned_auc.py",
}


def outcome(example, options):
    declared = {entry.name for entry in ANALYSES[example.analysis].options.declared()}
    options = {name: value for name, value in options.items() if name in declared | {"data"}}
    if options.get("model") and example.analysis in ("audit", "monitor", "scan", "power"):
        options["threshold"] = 0.5
    data = options.pop("data", table(example))
    try:
        result = getattr(evenhand, example.analysis)(data, **(example.options | options))
    except evenhand.InputError as error:
        return str(error)
    assert str(result)  # Whatever the option, the result can be put into words.
    # Rounded, or the order in which an engine adds up would pass for an effect.
    document = json.loads(result.to_json(), parse_float=lambda text: round(float(text), 8))
    warnings = [each for each in document["warnings"] if "had no effect" not in each]
    messages = [each for each in document["messages"] if each["code"] != "no_effect"]
    return document | {
        "messages": messages,
        "setup": None,
        "warnings": warnings,
        "unused": result.setup.get("unused", []),
    }


# These are applied whatever else is given, though the table may be such that nothing changes.
ALWAYS_APPLIED = {("power", "min_size"), ("monitor", "score"), ("individual", "adjust")}
ALWAYS_APPLIED |= {("individual", "seed"), ("counterfactual", "seed"), ("measure", "threshold")}
ALWAYS_APPLIED |= {("swap", "repeats")}
BASELINES = {}


def baseline(name, needs):
    key = name, repr(needs)
    if key not in BASELINES:
        BASELINES[key] = outcome(EXAMPLES[name], needs)
    return BASELINES[key]


def has_effect(changed, unchanged):
    return changed | {"unused": None} != unchanged | {"unused": None}


def is_given_in(path, entry):
    """Whether a test there gives the option a value: as a keyword, a key or a flag."""
    # Tests share some of their options as constants.
    kinds = ast.FunctionDef | ast.Assign
    tests = [node for node in ast.parse(path.read_text()).body if isinstance(node, kinds)]
    return any(
        (isinstance(node, ast.keyword) and node.arg == entry.name)
        or (isinstance(node, ast.Constant) and node.value == entry.flag)
        or (
            isinstance(node, ast.Dict) and entry.name in [getattr(k, "value", 0) for k in node.keys]
        )
        for test in tests
        for node in ast.walk(test)
    )


OPTIONS = [
    pytest.param(name, entry, id=f"{name} {entry.flag}")
    for name, analysis in ANALYSES.items()
    for entry in analysis.options.declared()
    if entry.name not in READING
]


@pytest.mark.long
@pytest.mark.parametrize(("name", "entry"), OPTIONS)
def test_an_option_has_an_effect_or_a_declared_refusal(name, entry, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if (name, entry.name) == ("swap", "query"):
        assert is_given_in(TESTS / "swap/test_swap_language_models.py", entry)
        return
    if entry.name in ELSEWHERE:
        assert is_given_in(TESTS / ELSEWHERE[entry.name], entry)
        return
    if entry.name == "criterion" and name in ("individual", "counterfactual"):
        # Each method has one criterion, so naming it can only confirm that.
        own = outcome(EXAMPLES[name], {})["findings"][0]["criterion"]
        for choice in entry.kind.choices:
            assert isinstance(outcome(EXAMPLES[name], {"criterion": choice}), dict) == (
                choice == own
            )
        return
    value, *needs = (VALUES | OWN[name])[entry.name]
    needs = needs[0] if needs and not (entry.refused or entry.idle) else {}
    changed = outcome(EXAMPLES[name], needs | {entry.name: value})
    if entry.refused:
        assert entry.refused.partition("--")[0] in changed
        assert entry.name not in inspect.signature(getattr(evenhand, name)).parameters
        return
    if entry.kind.is_output:
        assert Path(value).exists()
        return
    assert isinstance(changed, dict) or entry.name == "max_subgroups", changed
    if isinstance(changed, str):
        return
    unchanged = baseline(name, needs)
    assert isinstance(unchanged, str) or has_effect(changed, unchanged) != bool(entry.idle)
    assert (entry.name in changed["unused"]) == bool(entry.idle)
    if not needs or (name, entry.name) in ALWAYS_APPLIED:
        return
    if isinstance(alone := outcome(EXAMPLES[name], {entry.name: value}), dict):
        # Without the options that it needs, it is refused or reported.
        assert has_effect(alone, baseline(name, {})) != (entry.name in alone["unused"])


CRITERIA = [
    (name, choice)
    for name, entry in (each.values for each in OPTIONS)
    for choice in (entry.kind.choices if entry.name == "criterion" and entry.is_listed else ())
]


@pytest.mark.long
@pytest.mark.parametrize(("name", "criterion"), CRITERIA)
def test_every_criterion_is_refused_or_gets_a_first_page(name, criterion):
    example = EXAMPLES[name]
    try:
        result = example.run(table(example), criterion=criterion)
    except evenhand.InputError as error:
        assert error.code in ("bad_options", "bad_value")
    else:
        assert all(rendered([result], view) for view in ("html", "md")) and str(result)
