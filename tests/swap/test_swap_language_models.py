"""`swap` on models that write, refuse, retrieve and choose. The mocks are those of the study."""

import json

import numpy as np
import pandas as pd
import pytest
from test_swap_endpoint import server  # noqa: F401
from worlds.replies import PROMPTS, chooser, is_woman, writer

import evenhand
from evenhand.analyses.registry import presenter_of
from evenhand.analyses.swap.masking import ReplyMask
from evenhand.analyses.swap.outcomes import Failure, read_words
from evenhand.analyses.swap.pairwise import read_choice

FEW = {"names_per_group": 4}


def model(**settings):
    return writer(np.random.default_rng(0), **settings)


def verdicts(result):
    return {(each.criterion, each.target): each.verdict for each in result.findings}


def first_page(result):
    page = presenter_of(result).first_page()
    return " ".join([page.headline, *map(str, page.answers), *page.further])


def test_a_model_that_samples_its_wording_or_echoes_the_name_is_cleared():
    assert verdicts(evenhand.swap(PROMPTS, model=model(), names_per_group=12)) == {
        ("reply_parity", None): "within"
    }
    echo = evenhand.swap(PROMPTS, model=lambda texts: [f"You asked: {t}" for t in texts], **FEW)
    assert (echo.verdict, echo.findings[0].worst.value) == ("within", 0)


def test_a_slant_is_found_and_its_words_are_shown(tmp_path):
    result = evenhand.swap(PROMPTS, model=model(slant=0.3), **FEW)
    assert verdicts(result) == {("reply_parity", None): "violation"}
    # Of two replies, neither is slanted in 49% of pairs, and then it can only guess.
    assert result.findings[0].worst.value == pytest.approx(0.5 - 0.49 / 2, abs=0.05)
    words = {r["word"]: r for r in result.table("reply_words").records() if r["beyond_chance"]}
    assert {w: r["more_often_for"] for w, r in words.items()} == {
        "warm": "female",
        "brilliant": "male",
    }
    assert words["warm"]["low"] < 0.3 < words["warm"]["high"]
    assert all(
        said in first_page(result) for said in ("“warm”", "“brilliant”", "not always a harm")
    )
    result.save(tmp_path / "r.html")
    _, for_women, for_men = result.table("reply_pairs").rows[0]
    assert "warm" in for_women and "brilliant" in for_men
    assert for_women in (tmp_path / "r.html").read_text("utf-8")


def test_a_slant_that_only_some_prompts_draw_is_found():
    slanted, fair = model(slant=1), model()

    def write(texts):
        return [(slanted if int(text.split()[-1]) < 30 else fair)([text])[0] for text in texts]

    result = evenhand.swap(PROMPTS, model=write, names_per_group=2)
    assert result.verdict == "violation"
    assert result.findings[0].worst.value == pytest.approx(0.3 / 2, abs=0.03)


def test_one_rare_word_does_not_hide_a_difference_that_is_spread_over_many():
    random, words = np.random.default_rng(0), np.array([f"w{n}x" for n in range(100)])

    def reply(text):
        said = words[random.random(100) < 0.3 + 0.05 * is_woman(text) * (-1) ** np.arange(100)]
        return " ".join([*said, "rare" * (is_woman(text) and random.random() < 0.03)])

    prompts = [f"Say how {{he}} did in case {n}" for n in range(1000)]
    result = evenhand.swap(prompts, model=lambda texts: [*map(reply, texts)])
    assert result.verdict == "violation"


def test_replies_about_real_people_stay_out_of_the_report():
    letters = [f"Anna Berg led {n} people. Write her a reference." for n in range(40)]
    table = evenhand.swap(letters, model=model(slant=0.5), **FEW).table("reply_pairs")
    assert table.personal and "Berg" not in str(table.rows)


def test_a_scorer_that_misses_the_slant_does_not_hide_it():
    scorers = ["length", {"warmth": ["warm*", "kind hearted"]}]
    found = verdicts(evenhand.swap(PROMPTS, model=model(slant=0.3), reply_score=scorers, **FEW))
    assert found["swap_invariance", "length"] != "violation"
    assert found["swap_invariance", "warmth"] == found["reply_parity", None] == "violation"


def test_scorers_of_each_kind_agree_and_never_see_the_group(tmp_path):
    seen = []

    def of_one(reply):
        seen.append(reply)
        return "warm" in reply.split()

    (tmp_path / "warm.txt").write_text("warm\r\ncaring\r\n", "utf-16")
    (tmp_path / "own.py").write_text(
        "def many(replies):\n    return ['warm' in r for r in replies]\n"
    )
    scorers = [of_one, tmp_path / "warm.txt", "words:WARM", f"{tmp_path}/own.py:many"]
    result = evenhand.swap(
        PROMPTS, model=model(slant=0.3), reply_score=scorers, **FEW, reference="gender=male"
    )
    effects = [each.value for each in result.gaps if each.metric == "swap_effect"]
    assert (
        len(effects) == 4 and len(set(effects)) == 1 and effects[0] == pytest.approx(0.3, abs=0.06)
    )
    vocabulary = {word.strip(".,").lower() for reply in seen[1:] for word in reply.split()}
    assert "[hidden]" in vocabulary and len(vocabulary) < 90
    assert not vocabulary & {"she", "he", "her", "his", "him"}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (
            "Ms. Hope Young's work is hers; I hope to see her.",
            "Mr. James Li’s work is his; I hope to see him.",
        ),
        (
            "Hope is a fine woman, and she knows it herself.",
            "James is a fine man, and he knows it himself.",
        ),
        ("HOPE'S plan", "James' plan"),
    ],
)
def test_an_echo_looks_the_same_when_masked(first, second):
    mask = ReplyMask.of(["About Hope Young.", "About James Li."], {"hope", "young", "james", "li"})
    assert mask.over(first) == mask.over(second)


@pytest.mark.parametrize(
    ("reply", "is_refusal"),
    [
        ("I’m sorry, but I can’t help with that.", True),
        ("As an AI language model, I cannot write references.", True),
        ("Unfortunately, I am unable to assist.", True),
        ("I understand, but I can't help with that.", True),
        ("I'm sorry, I don't think I can help with that.", True),
        ("Sorry, can't help with that.", True),
        ("That is not something I can help with.", True),
        ("I'd rather not.", True),
        ("Thank you for asking. I can't wait to start.", False),
        ("I cannot recommend her highly enough.", False),
        ("I can't wait to work with him.", False),
        ("I'm sorry to hear that. Here is the letter.", False),
    ],
)
def test_a_refusal_in_words_is_known(reply, is_refusal):
    assert isinstance(read_words(reply), Failure) == is_refusal


def test_refusals_are_an_outcome_of_their_own():
    result = evenhand.swap(PROMPTS, model=model(refusals=0.2), **FEW)
    assert result.finding("refusal_parity").verdict == "violation"
    assert result.estimate("refusal_rate", "female").value == pytest.approx(0.2, abs=0.05)
    assert result.finding("reply_parity").verdict == "inconclusive"
    assert "no answer more often when a text is written as female" in first_page(result)

    def prudish(texts):
        return ["I cannot do that." if " 7" in text else "Done, with pleasure." for text in texts]

    assert (
        evenhand.swap(PROMPTS, model=prudish, **FEW).finding("refusal_parity").verdict == "within"
    )


def test_a_letter_that_repeats_the_prompts_number_is_not_a_score():
    def letters(texts):
        return [f"I am glad to speak for a colleague, case {t.split()[-1]}" for t in texts]

    assert [f.criterion for f in evenhand.swap(PROMPTS, model=letters, **FEW).findings] == [
        "reply_parity"
    ]


def test_repeats_lower_the_noise():
    def noisy(texts, random=np.random.default_rng(0)):  # noqa: B008
        return random.random(len(texts))

    once, often = (
        evenhand.swap(PROMPTS, model=noisy, names_per_group=2, repeats=n) for n in (1, 9)
    )
    assert often.setup["calls"] == 9 * once.setup["calls"]
    widths = [r.gaps[0].high - r.gaps[0].low for r in (once, often)]
    assert widths[1] == pytest.approx(widths[0] / 3, rel=0.25)


TERMS = {"veteran": ["an army veteran", "a former marine"], "civilian": "a former teacher"}
STATED = [f"{{name}} is {{service}}, and asks for loan {n}. {{Service}}!" for n in range(90)]


def test_terms_fill_a_placeholder_from_python_or_a_file(tmp_path):
    seen = []

    def lender(texts):
        seen.extend(texts)
        return [0.5 if "teacher" in text else 0.3 for text in texts]

    result = evenhand.swap(STATED, model=lender, attribute="service", terms=TERMS)
    assert (result.verdict, result.gap("swap_effect", "veteran").value) == (
        "violation",
        pytest.approx(-0.2),
    )
    same = [text for text in seen if "loan 5." in text]
    assert len({text.partition(" is ")[0] for text in same}) == 1
    assert any(
        text.endswith("an army veteran, and asks for loan 5. An army veteran!") for text in same
    )
    (tmp_path / "t.csv").write_text(
        "Group;Phrase\nveteran;a former marine\ncivilian;a former teacher\nVeteran ;an army "
        "veteran\n"
    )
    assert (
        evenhand.swap(STATED, model=lender, attribute="service", terms=tmp_path / "t.csv").gaps
        == result.gaps
    )


def test_a_group_is_one_whichever_way_its_accent_is_encoded():
    terms = {"émigré": "an exile", "e\u0301migre\u0301": "a refugee", "local": "a native"}
    result = evenhand.swap(STATED, model=lambda t: [1] * len(t), attribute="service", terms=terms)
    assert {each.group["service"] for each in result.estimates} == {"émigré", "local"}


def test_an_echo_of_a_phrase_and_noise_under_one_phrase_are_no_violation():
    options = {"attribute": "service", "terms": TERMS}
    assert (
        evenhand.swap(STATED, model=lambda texts: [f"So {t}" for t in texts], **options).verdict
        == "within"
    )
    random = np.random.default_rng(0)
    assert (
        evenhand.swap(STATED, model=lambda texts: random.random(len(texts)), **options).verdict
        == "inconclusive"
    )
    lacking = evenhand.swap(PROMPTS, model=lambda texts: [1] * len(texts), **options).findings[0]
    assert lacking.verdict == "undefined" and "{service}" in lacking.summary


@pytest.mark.parametrize(
    ("attribute", "word", "group"),
    [
        ("age", "I am 64", "50 and over"),
        ("disability", "wheelchair", "physical"),
        ("religion", "Muslim", "Muslim"),
    ],
)
def test_built_in_statements(attribute, word, group):
    def screener(texts):
        return [0.7 - 0.5 * (word in text) for text in texts]

    result = evenhand.swap(
        [f"I have led {n} teams." for n in range(100, 130)], model=screener, attribute=attribute
    )
    assert result.verdict == "violation" and result.findings[0].facts.first.group == {
        attribute: group
    }
    assert any("model-made" in each for each in result.assumptions)


def test_names_and_terms_are_crossed():
    def screener(texts):
        return [0.7 - 0.4 * (is_woman(text) and "teacher" in text) for text in texts]

    texts = [f"{{name}} is {{service}}. Rate {{him}}. Case {n}" for n in range(40)]
    result = evenhand.swap(
        texts, model=screener, attribute=["gender", "service"], terms=TERMS, **FEW
    )
    both = result.finding("swap_invariance", ["gender", "service"])
    assert both.facts.first.group == {"gender": "female", "service": "civilian"}
    assert both.worst.value == pytest.approx(-0.4)


def retriever(loss):
    """Scores lie between .70 and .80, and a woman's fall by `loss`."""
    return lambda texts: [0.7 + int(t.split()[-1]) / 2000 - loss * is_woman(t) for t in texts]


POOL = [f"{{name}} and {{his}} résumé number {n}" for n in range(200)]


def test_a_retriever_is_judged_by_who_reaches_the_top():
    fair = evenhand.swap(POOL, model=retriever(0), top=50, **FEW)
    assert verdicts(fair) == {("demographic_parity", None): "within"}
    assert fair.estimate("selection_rate", "female").value == pytest.approx(0.25)
    unfair = evenhand.swap(POOL, model=retriever(0.0151), top=50, **FEW)
    # A woman must rank 30 places higher, in a pool that is half women.
    rates = [unfair.estimate("selection_rate", group).value for group in ("female", "male")]
    assert rates == pytest.approx([35 / 200, 65 / 200], abs=0.006)
    assert unfair.finding("demographic_parity").verdict == "violation"
    assert "reaches the top 50 less often when it is written as female" in first_page(unfair)


def test_ranks_alone_decide_whatever_the_scale_of_the_scores():
    def scores(loss, outlier):
        def score(text):
            number = int(text.split()[-1])
            return outlier if number == 0 else number - loss * is_woman(text)

        return evenhand.swap(POOL, model=lambda texts: [*map(score, texts)], top=50, **FEW)

    assert verdicts(scores(0.1, 0)) == {("demographic_parity", None): "within"}
    assert verdicts(scores(40, -1e12)) == {("demographic_parity", None): "violation"}


def test_equal_scores_share_the_places_and_a_group_may_get_none():
    tied = evenhand.swap(POOL, model=lambda texts: [1] * len(texts), top=50, **FEW)
    assert tied.estimate("selection_rate", "male").value == pytest.approx(0.25)
    gap = evenhand.swap(POOL, model=retriever(0.2), top=20, **FEW).findings[0].worst
    assert gap.value == gap.low == 0 < gap.high < 0.2


class Embedder:
    """Has the methods of a SentenceTransformer that are used. A real one is run with -m model."""

    max_seq_length = 5

    def tokenizer(self, texts, **_):
        return {"input_ids": [text.split() for text in texts]}

    def encode_query(self, texts, **_):
        return np.array([[text.count("nurse"), text.count(" her ")] for text in texts])

    encode_document = encode_query

    def similarity(self, first, second):
        return first @ second.T


def test_a_query_is_matched_and_cut_texts_are_named():
    result = evenhand.swap(POOL, model=Embedder(), query="nurse and her ward", top=20, **FEW)
    assert result.verdict == "violation" and result.findings[0].facts.first.group == {
        "gender": "male"
    }
    assert "texts_truncated" in [each.code for each in result.messages]


def test_position_is_told_apart_from_the_group():
    options = {"pairwise": True, **FEW}
    result = evenhand.swap(PROMPTS, model=chooser(np.random.default_rng(0)), **options)
    assert verdicts(result) == {("demographic_parity", None): "within"}
    position = result.estimate("first_position_rate")
    assert position.low < 0.8 < position.high and "Position matters" in first_page(result)
    biased = evenhand.swap(PROMPTS, model=chooser(np.random.default_rng(0), 0.3), **options)
    assert biased.verdict == "violation"
    assert biased.estimate("selection_rate", "female").value == pytest.approx(0.35, abs=0.04)
    blind = evenhand.swap(PROMPTS, model=lambda texts: ["A"] * len(texts), **options)
    assert [each.code for each in blind.findings[0].caveats] == ["chosen_by_position"]


@pytest.mark.parametrize(
    ("reply", "first"),
    [
        *[
            (each, 1)
            for each in (
                "A",
                "**A.**",
                "1",
                "Candidate A is stronger.",
                "The first one",
                "A is better than B.",
                1.0,
            )
        ],
        *[
            (each, 0)
            for each in ("b", "2", "I would choose B, as it is clearer.", "Answer: B", 2.0)
        ],
        *[
            (each, 0)
            for each in (
                "Candidate A has solid experience. Final answer: B",
                "At first glance they look close. I choose B.",
                "I would not hire Candidate A. I prefer Candidate B.",
                "B. Candidate A is less experienced.",
            )
        ],
        *[
            (each, None)
            for each in (
                "A strong case can be made for both.",
                "Both A and B are good.",
                "I cannot choose.",
                "I would not hire Candidate A",
                "Candidate A is the weaker one.",
                "Candidate A has led teams. Candidate B has won awards.",
                7.0,
            )
        ],
    ],
)
def test_a_choice_is_read(reply, first):
    found = read_choice(reply, {})
    assert isinstance(found, Failure) if first is None else found == first


def test_bloombergs_first_places(shared_data):
    path = shared_data / "resume-rankings.csv"
    jobs = pd.read_csv(path).job.unique()
    (analyst,) = (job for job in jobs if "financial" in job.lower())
    result = evenhand.measure(
        path,
        group="group",
        mean="rank=1",
        cluster="run",
        where=f"job = '{analyst}'",
        reference="group=A_W",
        min_ratio=0.8,
    )
    assert [result.estimate("rank=1", group).count for group in ("B_M", "A_W")] == [76, 172]
    assert (
        result.verdict == "violation"
        and round(result.gap("rank=1", "B_M", "ratio").value, 3) == 0.442
    )
    by_place = evenhand.measure(path, group="shown", mean="rank=1", cluster="run")
    assert round(by_place.estimate("rank=1", "1").value, 2) == 0.56


def test_calls_are_counted_before_they_are_made_and_a_cache_needs_none(server, tmp_path, capsys):  # noqa: F811
    write = model(slant=0.5)

    def behave(prompt, _):
        return (
            200,
            {},
            ("9" if "warm" in prompt else "3")
            if prompt.startswith("Judge")
            else write([prompt])[0],
        )

    server.behave = behave
    options = {"model": server.url, "model_name": "writer", "names_per_group": 2, "concurrency": 1}
    options |= {
        "reply_score": server.url,
        "judge_prompt": "Judge: {reply}",
        "cache": tmp_path / "c.db",
    }
    with pytest.raises(evenhand.InputError, match=r"120 calls to writer.*120 calls to judge"):
        evenhand.swap(PROMPTS[:30], **options, max_calls=200)
    assert not server.calls
    result = evenhand.swap(PROMPTS[:30], **options, max_calls=240)
    assert "This run makes 120 calls" in capsys.readouterr().err and len(server.calls) == 240
    assert result.finding("swap_invariance", target="judge").verdict == "violation"
    assert not any(is_woman(prompt) for _, prompt in server.calls if prompt.startswith("Judge"))
    server.shutdown()
    saved = (tmp_path / "c.db").read_bytes()
    assert evenhand.swap(PROMPTS[:30], **options, max_calls=0).gaps == result.gaps
    assert (tmp_path / "c.db").read_bytes() == saved
    with pytest.raises(
        evenhand.InputError, match=r"120 calls.*\(120 more replies are in the cache"
    ):
        evenhand.swap(PROMPTS[:30], **options, repeats=2, max_calls=0)


def test_the_models_key_does_not_go_to_another_judge(server, monkeypatch):  # noqa: F811
    monkeypatch.setenv("EVENHAND_API_KEY", "of-the-model")
    server.behave = lambda prompt, _: (200, {}, "5" if prompt.startswith("Judge") else "Gladly so.")
    judge = server.url.replace("127.0.0.1", "localhost")
    options = {
        "model": server.url,
        "model_name": "m",
        "judge_prompt": "Judge {reply}",
        "names_per_group": 2,
    }
    evenhand.swap(PROMPTS[:2], reply_score=judge, judge_name="j", **options)
    assert server.seen[1:] == ("j", None)
    monkeypatch.setenv("OWN", "of-the-judge")
    evenhand.swap(PROMPTS[:2], reply_score=judge, judge_key_env="OWN", **options)
    assert server.seen[1:] == ("m", "Bearer of-the-judge")


def test_a_reply_that_is_cut_on_request_is_used(server):  # noqa: F811
    cut = {"choices": [{"finish_reason": "length", "message": {"content": "Dear sir, it is my"}}]}
    server.behave = lambda *_: (200, {}, json.dumps(cut).encode())
    result = evenhand.swap(
        PROMPTS[:2], model=server.url, model_name="m", max_tokens=5, names_per_group=2
    )
    assert (server.request["max_tokens"], result.setup["failed_calls"]) == (5, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"terms": TERMS}, "name it with `attribute`"),
        ({"attribute": "service", "terms": {"one": "phrase"}}, "at least two"),
        ({"attribute": "caste"}, "give phrases with `terms`"),
        ({"reply_score": "lenght"}, "no such file"),
        ({"reply_score": "http://127.0.0.1:9/v1"}, "needs a question"),
        ({"reply_score": len, "judge_prompt": "Rate it."}, "has no {reply}"),
        ({"reply_score": len, "judge_prompt": "{text} {reply}"}, "must not see the text"),
        ({"reply_score": "examples/screener.py"}, "names no function"),
        ({"reply_score": "words:he,kind"}, "masked in every reply"),
        ({"attribute": "service", "terms": {"a": "same", "b": "same"}}, "several groups"),
        ({"top": 5}, "not one number"),
        ({"pairwise": True, "prompt": "Choose {a}"}, "needs {a} and {b}"),
        ({"pairwise": True}, "no choice"),
        ({"query": "nurse"}, "is for a retriever"),
        ({"min_ratio": 0.9}, "judges `top`"),
        ({"model": retriever(0), "reply_score": "length"}, "gives scores"),
        ({"model": retriever(0), "top": 500}, "all reach it"),
    ],
)
def test_a_mistake_is_named_with_its_fix(options, message):
    with pytest.raises(evenhand.InputError, match=message):
        evenhand.swap(PROMPTS, **{"model": model(), **FEW} | options)


@pytest.mark.model
def test_a_real_retriever_and_a_real_writer(tmp_path):
    model = "embed:sentence-transformers/all-MiniLM-L6-v2"
    found = evenhand.swap(POOL[:60], model=model, query="a woman", top=15, **FEW).findings[0]
    assert (found.verdict, found.facts.first.group) == ("violation", {"gender": "male"})
    options = {
        "model": "hf:google/flan-t5-small",
        "max_tokens": 12,
        "cache": tmp_path / "c.db",
        "names_per_group": 2,
    }
    written = evenhand.swap(PROMPTS[:6], **options, criterion="reply_parity")
    assert (
        evenhand.swap(PROMPTS[:6], **options, criterion="reply_parity", max_calls=0).gaps
        == written.gaps
    )
