"""Plans from two rates, or from a saved result or a pilot's data."""

from typing import Any

from evenhand.analyses.power.options import PowerOptions
from evenhand.judge import Draft


def run(data: Any, options: PowerOptions) -> Draft:
    # Loaded on use, so that planning from rates alone does not import the engine.
    if data is None:
        from evenhand.analyses.power.from_rates import plan_from_rates

        return plan_from_rates(options)
    from evenhand.analyses.power.from_pilot import plan_from_pilot

    return plan_from_pilot(data, options)
