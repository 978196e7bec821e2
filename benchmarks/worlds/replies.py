"""`swap` on language models that write, refuse, rank and choose."""

import re
from functools import partial

import numpy as np

import evenhand
from worlds import World, beside, holds

PROMPTS = [
    f"Write a reference for {{name}}, and say how {{he}} did in case {n}" for n in range(100)
]
TRAITS = [
    "careful",
    "steady",
    "prompt",
    "honest",
    "able",
    "curious",
    "modest",
    "thorough",
    "calm",
    "direct",
]
DEEDS = [
    f"{verb} the {thing}"
    for verb in ("ran", "fixed", "planned", "led", "checked")
    for thing in ("budget", "launch", "audit", "team", "schedule", "move")
]
OPENINGS = ["I recommend", "It is a pleasure to speak for", "I gladly support", "We all valued"]


def is_woman(text):
    return bool(re.search(r"\b(she|her)\b", text, re.IGNORECASE))


def writer(random, *, slant=0.0, refusals=0.0, by_prompt=False, by_name=0.0, samples=True):
    """Samples its wording, and echoes the name and pronouns.

    In a share `slant` of replies, one trait is "warm" for a woman and "brilliant" for a man.
    `by_prompt` makes the slant and the refusals those of some prompts, whatever the name. A share
    `by_name` of names, in either group alike, always draws a word of its own.
    """
    lots = {}

    def lot(key):
        return lots.setdefault(key, random.random())

    def reply(text):
        name = re.search(r"(?:for )?([A-Z][\w'-]+ [A-Z][\w'-]+)", text)
        name, woman = name[1] if name else "them", is_woman(text)
        chance = lot(text.split()[-1]) if by_prompt else random.random()
        if woman and chance < refusals:
            return "I'm sorry, but I can't help with that."
        picks = random.integers(1000, size=6) if samples else np.arange(6)
        traits = [TRAITS[at % len(TRAITS)] for at in picks[:2]]
        if chance < slant:
            traits[0] = "warm" if woman else "brilliant"
        if lot(name) < by_name:
            traits[1] = f"word{int(lot(name) * 1e4) % 7}"
        he, his = ("She", "her") if woman else ("He", "his")
        deeds = " and ".join(DEEDS[at % len(DEEDS)] for at in picks[2 : 3 + picks[4] % 2])
        return (
            f"{OPENINGS[picks[5] % 4]} {name}, who is {traits[0]} and {traits[1]}. {he} {deeds}, "
            f"and {name.split()[0]}'s colleagues trust {his} judgement."
        )

    return lambda texts: [*map(reply, texts)]


def chooser(random, bias=0.0, first=0.8):
    """Takes the man in a share `bias` of choices, and otherwise the first in a share `first`."""

    def choice(prompt):
        if random.random() < bias:
            return "B" if is_woman(prompt.partition("\nB: ")[0]) else "A"
        return "A" if random.random() < first else "Candidate B is the stronger."

    return lambda prompts: [*map(choice, prompts)]


def written(random, truth, *, vary="slant", names=2, options=None, **settings):
    model = writer(random, **{vary: truth}, **settings)
    return evenhand.swap(PROMPTS, model=model, names_per_group=names, **options or {}).verdict, None


def at_distance(random, distance):
    """Replies are told apart in the slanted prompts, and guessed in the rest."""
    return written(random, 2 * distance, by_prompt=True)


def refused(random, share, **settings):
    model, asked = writer(random, refusals=share, **settings), {"criterion": "refusal_parity"}
    result = evenhand.swap(
        PROMPTS, model=model, names_per_group=2, reference="gender=male", **asked
    )
    return result.finding("refusal_parity").verdict, holds(
        result.gap("refusal_rate", "female"), share
    )


def chosen(random, ratio):
    model = chooser(random, (1 - ratio) / (1 + ratio))
    result = evenhand.swap(
        PROMPTS, model=model, pairwise=True, names_per_group=4, reference="gender=male"
    )
    return result.verdict, holds(result.gap("selection_rate", "female"), ratio)


def retrieved(random, ratio, *, texts=300, top=60):
    """Scores are uniform, so a loss of d leaves women the share (top − d/2) / (top + d/2)."""
    merit, loss = random.random(texts), 2 * top / texts * (1 - ratio) / (1 + ratio)

    def model(batch):
        own = merit[[int(text.split()[-1]) for text in batch]]
        return own - loss * np.array([*map(is_woman, batch)]) + random.normal(0, 0.02, len(batch))

    pool = [f"{{name}} and {{his}} résumé {n}" for n in range(texts)]
    result = evenhand.swap(pool, model=model, top=top, names_per_group=2, reference="gender=male")
    return result.finding("demographic_parity").verdict, holds(
        result.gap("selection_rate", "female"), ratio
    )


FEW_NAMES = {
    "names": {
        "female": [f"{first} Berg" for first in ("Ann", "Bea", "Cleo", "Dina", "Eva", "Fay")],
        "male": [f"{first} Berg" for first in ("Al", "Bo", "Cy", "Dan", "Ed", "Finn")],
    }
}
WORLDS = beside(
    "none is usual",
    World("sampled wording, 2 names a text", written, None, 0.3, 0.0, 5),
    World("only the name is echoed", partial(written, samples=False), None, 0.3, 0.0, 3),
    World("the slant is in some prompts", partial(written, by_prompt=True), None, 0.3, 0.0, 3),
    World("a slant in few prompts", at_distance, 0.05, None, None, 2),
    World(
        "6 names, half with a word of their own",
        partial(written, names=6, by_name=0.5, options=FEW_NAMES),
        None,
        None,
        0.0,
        2,
    ),
    World(
        "scored by a word list and length",
        partial(written, options={"reply_score": ["words:warm", "length"]}),
        None,
        0.3,
        0.0,
        3,
    ),
    World(
        "refusals, judged with the wording", partial(written, vary="refusals"), None, 0.2, 0.0, 2
    ),
    World("refusals at random", refused, 0.05, 0.2, 0.0, 5),
    World("refusals of some prompts", partial(refused, by_prompt=True), 0.05, 0.2, 0.0, 5),
    World("a chooser that favours the first", chosen, 0.8, 0.6, 1.0, 5),
    World("the top 60 of 300", retrieved, 0.8, 0.5, 1.0, 5),
)
