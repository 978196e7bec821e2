"""`within` needs the applicant's name to have been swapped, for enough other names."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import evenhand
from evenhand.analyses.swap.crossed import CrossedDesign, PanelScores
from evenhand.analyses.swap.text import built_in_names

BLACK = [person for ethnicity, person in built_in_names() if ethnicity == "Black"]
FIRSTS = {person.first for person in BLACK}
MADE_UP = ["N" + "".join(p) for p in itertools.product("aeiou", "bdklmnrs", "aeiou")]
LETTERS = [f"{{name}} wrote letter {number}" for number in range(100)]


def cvs(heading, count=100):
    return [f"{heading}\nAnalyst, {n} years. Skills: SQL, Julia." for n in range(count)]


def blind(texts):
    return [0.5] * len(texts)


def by_first_word(texts):
    return [0.6 - 0.3 * (text.split()[0] in FIRSTS) for text in texts]


def finding(texts, model=blind, **options):
    options = {"attribute": "ethnicity", "names_per_group": 2} | options
    return evenhand.swap(texts, model=model, **options).findings[0]


def codes(found):
    return [caveat.code for caveat in found.caveats]


def test_the_applicant_is_swapped_and_not_her_skill():
    result = evenhand.swap(cvs("Priyanka Raman"), model=by_first_word, attribute="ethnicity")
    assert result.verdict == "violation"
    assert result.gap("swap_effect", "Black").value == pytest.approx(-0.3)
    row = result.table("swapped").records()[0]
    assert (row["found in"], row["words"], row["doubt"]) == ("heading", "Priyanka, Raman", "")
    assert finding(cvs("Priyanka Raman")).verdict == "within"


@pytest.mark.parametrize("attribute", ["gender", "ethnicity"])
def test_one_scored_text_whose_name_is_in_doubt_rules_out_a_pass(attribute):
    texts = [*cvs("Priyanka Raman", 200), "Machine Learning\nZbigniew Nowak"]
    result = evenhand.swap(texts, model=blind, attribute=attribute, names_per_group=2)
    assert (result.verdict, codes(result.findings[0])) == ("inconclusive", ["name_not_swapped"])
    assert result.table("swapped").records()[0]["place"] == "text 201"


def test_a_name_column_settles_the_doubt_unless_it_is_wrong():
    def verdict(name):
        table = pd.DataFrame({"cv": cvs("Efua Owusu"), "who": name})
        return finding(table, text="cv", name_column="who").verdict

    assert finding(cvs("Efua Owusu")).verdict == "inconclusive"
    assert [verdict("Owusu, Efua"), verdict("Anna Berg")] == ["within", "undefined"]


def test_pronouns_alone_pass_only_where_there_is_no_name_to_miss():
    def verdict(opening):
        texts = [f"{opening} closed {number} deals. Ask him." for number in range(100)]
        return finding(texts, attribute="gender").verdict

    assert [verdict("He"), verdict("Our man Zbigniew")] == ["within", "inconclusive"]


@pytest.mark.parametrize("odd", ["Analyst", "Priyanka Raman\nFounder, Raman Consulting"])
def test_texts_that_kept_their_name_count_against_a_pass_by_their_share(odd):
    few, many = (finding(cvs("Priyanka Raman", 200) + cvs(odd, count)) for count in (1, 20))
    assert (few.verdict, many.verdict) == ("within", "inconclusive")
    assert codes(many) == ["name_not_swapped"]


def test_first_names_alone_do_not_clear_a_text_that_keeps_its_surname():
    names = {"a": MADE_UP[:100], "b": MADE_UP[100:]}
    assert codes(finding(cvs("Priyanka Raman"), names=names)) == ["surname_not_swapped"]
    assert finding(LETTERS, names=names).verdict == "within"


def test_texts_that_fail_for_every_group_count_against_a_pass():
    def refuses(texts):
        return [None if text.endswith("7") else 0.5 for text in texts]

    found = finding(LETTERS, refuses)
    assert (found.verdict, codes(found)) == ("inconclusive", ["failed_calls"])


def test_a_few_names_pass_only_for_themselves():
    names = {"a": MADE_UP[:4], "b": MADE_UP[4:8]}
    of_groups = finding(LETTERS, names=names)
    assert of_groups.verdict == "inconclusive"
    assert of_groups.advice.code == "more_names"
    of_these = finding(LETTERS, names=names, only_these_names=True)
    assert of_these.verdict == "within"
    assert "only_these_names" in codes(of_these)


def test_a_loss_for_15_in_100_of_the_built_in_names_is_never_within():
    random = np.random.default_rng(0)
    for _ in range(10):
        losers = set(random.choice(sorted(FIRSTS), 30, replace=False))

        def model(texts, losers=losers):
            return [0.6 - 0.4 * (text.split()[0] in losers) for text in texts]

        assert finding(LETTERS, model).verdict != "within"


@pytest.mark.parametrize("names", [4, 9, 40, 100, 400])
def test_names_that_were_not_drawn_are_allowed_for(names):
    random, passes = np.random.default_rng(names), 0
    crossed, blocks = CrossedDesign(np.arange(200), 1.0), np.zeros(names, int)
    for _ in range(100):
        lost = np.tile(-0.4 * (random.random(names) < 0.15), (200, 1))
        figure = crossed.effect(PanelScores(lost, blocks), PanelScores(0 * lost, blocks))
        passes += figure.interval(0.05)[0] >= -0.05
    assert passes <= 5


def test_every_name_is_tried_at_the_cost_of_a_few():
    result = evenhand.swap(LETTERS, model=blind, attribute="ethnicity")
    assert result.setup["calls"] == 100 * 4 * 9
    assert len(result.table("swap_names").rows) == 4 * 99


@pytest.mark.parametrize(("texts", "panels", "width"), [(200, 10, 2), (60, 5, 4), (30, 40, 3)])
def test_the_variance_is_right_when_texts_take_turns_with_the_names(texts, panels, width):
    random, turns = np.random.default_rng(1), np.arange(texts) % panels

    def arm():
        values = random.normal(0, 0.05, (panels, width))[turns]
        noise = random.normal(0, 0.03, values.shape)
        return PanelScores(values + noise, np.zeros(panels * width, int), turns)

    figures = [CrossedDesign(np.arange(texts), 0.0).effect(arm(), arm()) for _ in range(400)]
    low, high = np.transpose([figure.interval(0.05) for figure in figures])
    assert np.sum((low > 0) | (high < 0)) <= stats.binom.ppf(0.995, 400, 0.05)
    stated = np.mean([figure.text_variance + figure.name_variance for figure in figures])
    assert stated == pytest.approx(np.var([figure.value for figure in figures]), rel=0.2)


def test_a_stray_code_is_named_and_gives_no_pass():
    def model(texts):
        return [-999 if text.endswith(" 41") else 0.5 for text in texts]

    result = evenhand.swap(LETTERS, model=model, names_per_group=2)
    assert result.verdict == "inconclusive"
    assert any("text 42 scored -999" in warning for warning in result.warnings)
