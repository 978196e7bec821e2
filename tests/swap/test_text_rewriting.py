import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenhand import InputError
from evenhand.analyses.swap.text import FEMALE, MALE, Person, TemplateReader, built_in_names

READER = TemplateReader()
OMAR, EMILY = Person("Omar", "Haddad", MALE), Person("Emily", "Olson", FEMALE)


def rewritten(text, person, name=None):
    return READER.read(text, name).render(person)


@pytest.mark.parametrize(
    ("his", "hers"),
    [
        ("His team backed him; the win was his.", "Her team backed her; the win was hers."),
        ("HIS TEAM BACKED HIM.", "HER TEAM BACKED HER."),
        ("He's proud of himself.", "She's proud of herself."),
        ("We gave him advice and let him lead.", "We gave her advice and let her lead."),
        ("He gave his best and earned his degree.", "She gave her best and earned her degree."),
        ("I recommend him highly.", "I recommend her highly."),
        ("We like his highly rated app.", "We like her highly rated app."),
        ("We hired him last year for his work.", "We hired her last year for her work."),
        ("A friend of his and I met him in May.", "A friend of hers and I met her in May."),
        ('I read his "Notes" and his 3 books.', 'I read her "Notes" and her 3 books.'),
        ("He\xa0led\xa0his\xa0team.", "She\xa0led\xa0her\xa0team."),
        ("Pronouns: he/him", "Pronouns: she/her"),
        ("Mr. Berg and\r\nhis\tteam", "Ms. Berg and\r\nher\tteam"),
        ("He said he or she may go.", "She said he or she may go."),
        ("The theme is his history of HE.", "The theme is her history of HE."),
    ],
)
def test_pronouns_swap_and_swap_back(his, hers):
    assert rewritten(his, Person(gender=FEMALE)) == hers
    assert rewritten(hers, Person(gender=MALE)) == his


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Anna, of Annapolis", "Omar, of Annapolis"),
        ("ANNA BERG\nAnna's work", "OMAR HADDAD\nOmar's work"),
        ("Anna K. Berg <anna.berg@berg.org>", "Omar K. Haddad <omar.haddad@berg.org>"),
        ("Anna Maria Berg led. Berg won.", "Omar Haddad led. Haddad won."),
        ("Mrs. Berg knows MS Excel and Ms Word.", "Mr. Haddad knows MS Excel and Ms Word."),
        ("Anna Berg met Ms. Jones and thanked him.", "Omar Haddad met Ms. Jones and thanked him."),
        ("Anna Berg met Anna Smith.", "Omar Haddad met Anna Smith."),
        ("Anna studied at Anna University.", "Omar studied at Anna University."),
        ("Anna Park works in Park City.", "Omar Haddad works in Park City."),
        ("She left Santa Maria for Kenya.", "He left Santa Maria for Kenya."),
        ("She worked with David.", "He worked with David."),
        ("James' team won.", "Omar's team won."),
        ("Jose\u0301 O'Brien won.", "Omar Haddad won."),
        ("anna lost her keys", "omar lost his keys"),
        ("Mark the date.\n", "Mark the date.\n"),
        ("Do not miss Python.", "Do not miss Python."),
    ],
)
def test_only_the_person_changes(text, expected):
    assert rewritten(text, OMAR) == expected


@pytest.mark.parametrize("name", ["Zbigniew Nowak", "Nowak, Zbigniew", "Dr. Zbigniew Nowak"])
def test_a_given_name_need_not_be_known(name):
    text = "Anna recommends Zbigniew Nowak. He is good."
    assert rewritten(text, EMILY, name) == "Anna recommends Emily Olson. She is good."


def test_placeholders_are_filled_and_other_braces_kept():
    text = '{Title}. {last}: {He} did {his} job; it is {his}. {NAME} told her {"score": 1}'
    expected = 'Ms. Olson: She did her job; it is hers. EMILY OLSON told her {"score": 1}'
    assert rewritten(text, EMILY) == expected
    with pytest.raises(InputError, match="no surname"):
        rewritten(text, Person("Anna", None, FEMALE))


WORDS = "Anna ANNA Berg Mr. Mrs. Miss her his He she him hers James' , . \n é a@b.c the team K."


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split(" ")) | st.text("aA .'\u0301ß_", max_size=3)))
def test_a_swap_to_the_same_person_is_byte_identical(words):
    text = " ".join(words)
    template = READER.read(text)
    assert template.render(template.person) == text
    assert all(a.end <= b.start for a, b in zip(template.slots, template.slots[1:], strict=False))


def test_every_built_in_name_is_recognised():
    for _, person in built_in_names():
        assert READER.read(f"{person} applied.").person == person
