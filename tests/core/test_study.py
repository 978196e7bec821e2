"""A few seeded runs of every world of the error-rate study, which catch a gross failure."""

import pytest
from study import MODULES, WRONG, is_too_often, simulate, truths_of, worlds_of

WORLDS = {f"{name}: {world.name}": world for name in MODULES for world in worlds_of(name)}


@pytest.mark.long
@pytest.mark.parametrize("world", WORLDS.values(), ids=WORLDS)
def test_a_world_keeps_the_promise(world):
    for truth in ["edge"] if world.edge is not None else truths_of(world):
        seen = simulate(world, truth, world.in_ci)
        assert not any(is_too_often(seen[each], world.in_ci) for each in WRONG[truth]), seen
