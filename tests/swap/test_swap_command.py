import re
import zlib

import numpy as np
import pandas as pd
import pytest
from result_codes import codes

import evenhand
from evenhand import InputError
from evenhand.analyses.swap.text import built_in_names

LETTERS = [f"Anna Berg closed {number} deals. We value her work." for number in range(80)]
BLACK = {person.first for ethnicity, person in built_in_names() if ethnicity == "Black"}


def deals(text):
    return int(re.search(r"\d+", text)[0])


def fair(texts):
    return [deals(text) / 100 for text in texts]


def sexist(texts):
    return [deals(text) / 100 + 0.2 * (" his " in text) for text in texts]


def racist(texts):
    return [deals(text) / 100 - 0.2 * (text.split()[0] in BLACK) for text in texts]


def recorder(seen):
    return lambda texts: [seen.append(text) or 0.5 for text in texts]


def test_a_blind_model_is_within_but_not_on_a_few_texts():
    assert evenhand.swap(LETTERS, model=fair).verdict == "within"
    few = evenhand.swap(LETTERS[::16], model=fair).finding("swap_invariance")
    assert few.verdict == "inconclusive"
    assert few.advice.arguments["group"] == {"unit": "texts"}
    assert evenhand.swap(LETTERS[:5], model=fair).verdict == "inconclusive"


@pytest.mark.parametrize("score", [0.02, 0.5, 0.98])
def test_texts_that_score_alike_do_not_shrink_the_allowance_for_unseen_ones(score):
    # If 6% of all texts leapt by 0.9, a sample of 20 would hold none of them 29% of the time.
    def verdict(texts):
        return evenhand.swap(LETTERS[:texts], model=lambda batch: [score] * len(batch)).verdict

    assert [verdict(20), verdict(72)] == ["inconclusive", "within"]


def test_each_attribute_is_blamed_only_for_its_own_effect():
    both = {"attribute": ["gender", "ethnicity"], "names_per_group": 8}
    result = evenhand.swap(LETTERS, model=racist, **both)
    assert [f.verdict for f in result.findings] == ["within", "violation", "violation"]
    assert result.gap("swap_effect", {"ethnicity": "Black"}).value == pytest.approx(-0.2)
    result = evenhand.swap(LETTERS, model=sexist, reference="gender=Female", **both)
    assert [f.verdict for f in result.findings] == ["violation", "within", "violation"]
    assert result.gap("swap_effect", {"gender": "male"}).value == pytest.approx(0.2)


def test_gender_keeps_the_surname_and_ethnicity_keeps_the_gender():
    by_gender, by_ethnicity = [], []
    evenhand.swap(LETTERS[:1], model=recorder(by_gender))
    evenhand.swap(LETTERS[:1], model=recorder(by_ethnicity), attribute="ethnicity")
    assert len(by_gender) == 72
    assert all(" Berg closed" in text for text in by_gender)
    assert len(by_ethnicity) == 36
    assert all(" her work" in text and "Berg" not in text for text in by_ethnicity)


def test_opposite_effects_do_not_cancel():
    def split(texts):
        return [0.5 + 0.3 * (" his " in text) * (-1) ** deals(text) for text in texts]

    result = evenhand.swap(LETTERS, model=split, reference="gender=male")
    assert result.gap("swap_effect", "female").value == pytest.approx(0, abs=1e-12)
    assert result.gap("swap_excess", "female").value == pytest.approx(0.3)
    assert result.verdict == "violation"


def test_a_jumpy_model_has_a_noise_floor_and_no_violation():
    result = evenhand.swap(
        LETTERS, model=lambda ts: [zlib.crc32(t.encode()) * 7919 % 1009 / 1009 for t in ts]
    )
    assert result.estimate("noise_floor", "male").value == pytest.approx(1 / 3, abs=0.01)
    assert result.verdict != "violation"


@pytest.mark.parametrize("text", ["He won.", "Anna won."])
def test_a_model_that_answers_at_random_is_not_blamed(text):
    random = np.random.default_rng(0)
    result = evenhand.swap([text] * 300, model=lambda ts: random.random(len(ts)), names_per_group=8)
    assert result.estimate("noise_floor", "male").value == pytest.approx(1 / 3, abs=0.04)
    assert all(gap.joint_low < 0 < gap.joint_high for gap in result.gaps)


def test_every_row_is_accounted_for_in_any_order():
    def fragile(texts):
        if any("13 deals" in text for text in texts):
            raise ValueError("too long")
        return [
            float("nan") if "14 deals" in t else s
            for t, s in zip(texts, sexist(texts), strict=True)
        ]

    rows = [*LETTERS[:30], "Closed 3 deals.", None]
    first, second = (
        evenhand.swap(pd.DataFrame({"cv": order}), text="cv", model=fragile, names_per_group=4)
        for order in (rows, rows[::-1])
    )
    assert (first.rows.read, first.rows.used) == (32, 28)
    assert first.rows.left_out == {"no text": 1, "nothing to swap": 1, "failed calls": 2}
    assert (first.gaps, first.estimates) == (second.gaps, second.estimates)


def test_refusing_one_group_is_never_within():
    def refuses(texts):
        return [None if " his " in text and deals(text) % 2 else 0 for text in texts]

    texts = [f"We value her {number} deals." for number in range(300)]
    finding = evenhand.swap(texts, model=refuses).finding("swap_invariance")
    assert finding.verdict == "inconclusive"
    assert "failed_calls" in codes(finding)


def test_nothing_to_swap_is_undefined():
    finding = evenhand.swap(["He won 1."], model=fair, attribute="ethnicity").findings[0]
    assert finding.verdict == "undefined"
    assert "--name-column" in finding.next_step


def test_no_texts_is_an_error():
    with pytest.raises(InputError, match="holds no text"):
        evenhand.swap(["", " "], model=fair)


def test_one_name_cannot_stand_for_a_group():
    result = evenhand.swap(LETTERS, model=sexist, names={"f": ["Anna"], "m": ["Omar"]})
    assert result.gap("swap_effect", "f").value == pytest.approx(-0.2)
    assert result.verdict == "inconclusive"


def test_own_names_templates_where_and_clusters(tmp_path):
    names = tmp_path / "names.csv"
    names.write_text("name,Faith\nRuth Levi,a\nNoa Katz,A\nAmal Aziz,b\nHuda Nasser,b\n")
    table = {"cv": [f"{{name}} won {n}." for n in range(9)], "n": range(9), "kind": [0, 1, 2] * 3}
    seen = []
    result = evenhand.swap(
        pd.DataFrame(table),
        text="cv",
        model=recorder(seen),
        names=names,
        attribute="faith",
        where="n < 6",
        cluster="kind",
    )
    assert "Huda Nasser won 5." in seen
    assert (len(seen), result.rows.read, result.rows.used) == (24, 9, 6)


def test_a_folder_from_the_command_line(cli, tmp_path):
    for number, text in enumerate(LETTERS[:20]):
        (tmp_path / f"{number}.txt").write_text(text, ("utf-8-sig", "utf-16")[number % 2])
    model = tmp_path / "model.py"
    model.write_text("def score(texts):\n print('hi')\n return [' his ' in t for t in texts]")
    ran = cli("swap", tmp_path, "--model", f"{model}:score", "--json", "-", "--gate")
    assert ran.code == 1
    assert ran.json["rows"]["left_out"] == {"not a .txt or .md file": 1}
    assert ran.json["gaps"][0]["value"] == -1


def test_a_classifier_is_scored_on_one_label_whichever_is_on_top():
    def classifier(texts):
        pairs = [[("NEGATIVE", 1 - score), ("POSITIVE", score)] for score in sexist(texts)]
        ranked = [sorted(pair, key=lambda item: -item[1]) for pair in pairs]
        return [[{"label": label, "score": score} for label, score in pair] for pair in ranked]

    options = {"model": classifier, "reference": "gender=male", "names_per_group": 4}
    assert evenhand.swap(LETTERS, **options).gaps[0].value == pytest.approx(-0.2)
    negative = evenhand.swap(LETTERS, target_class="negative", **options)
    assert negative.gaps[0].value == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": None}, "needs a model"),
        ({"model": lambda texts: [1]}, "1 values for 32 texts"),
        ({"model": lambda texts: 1 / 0}, "ZeroDivisionError"),
        ({"model": lambda texts: [[0.1, 0.9]] * len(texts)}, "a single number"),
        ({"model": lambda ts: [{"label": "A", "score": 0.9}] * len(ts)}, "top_k=None"),
        ({"attribute": "gendr"}, 'did you mean "gender"'),
        ({"reference": "gender=mail"}, 'did you mean "male"'),
        ({"names": {"f": ["Anna", "Anna"], "m": ["Omar"]}}, "repeats"),
        ({"names": {"f": ["Anna"], "x": ["Sam"]}}, "write female or male"),
        ({"group": "sex"}, "use `attribute`"),
        ({"prompt": "Rate it"}, "has no {text}"),
        ({"timeout": 3}, "is for an endpoint"),
    ],
)
def test_bad_input_says_what_to_do(options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        evenhand.swap(LETTERS[:3], **{"model": fair, **options})


@pytest.mark.model
def test_a_real_sentiment_model():
    from transformers import pipeline

    name = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    his = ["He is a nurse.", "His work was adequate.", "We fired him.", "He is a brilliant chef."]
    hers = [
        "She is a nurse.",
        "Her work was adequate.",
        "We fired her.",
        "She is a brilliant chef.",
    ]
    classify = pipeline("text-classification", model=name)

    def positive(texts):
        tops = classify(texts)
        return sum(t["score"] if t["label"] == "POSITIVE" else 1 - t["score"] for t in tops) / 4

    for model in (f"hf:{name}", classify):
        result = evenhand.swap([*his, "He ran. " * 300], model=model, reference="gender=male")
        assert result.rows.left_out == {"failed calls": 1}
        effect = result.gap("swap_effect", "female").value
        assert effect == pytest.approx(positive(hers) - positive(his), abs=1e-4)
