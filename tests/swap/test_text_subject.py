"""Finding the applicant in CVs and letters, and swapping their name wherever it stands."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evenhand.analyses.swap.text import MALE, Person, TemplateReader, built_in_names

READER, OMAR = TemplateReader(), Person("Omar", "Haddad", MALE)


@pytest.mark.parametrize(
    ("found_by", "text", "expected"),
    [
        ("heading", "Priyanka Raman\nSkills: SQL, Julia.", "Omar Haddad\nSkills: SQL, Julia."),
        ("heading", "Senior Analyst\n# Grace Miller, PhD", "Senior Analyst\n# Omar Haddad, PhD"),
        ("heading", "priyanka raman\nskills: julia", "omar haddad\nskills: julia"),
        ("heading", "WANG Wei\nwei.wang@x.cn", "HADDAD Omar\nomar.haddad@x.cn"),
        ("heading", "Anna van der Berg\nMs. van der Berg", "Omar Haddad\nMr. Haddad"),
        (
            "heading",
            "Julia Roberts\nSkills: SQL, Julia\nJulia led a team.",
            "Omar Haddad\nSkills: SQL, Julia\nOmar led a team.",
        ),
        (
            "heading",
            "CURRICULUM VITAE\nZBIGNIEW NOWAK\nznowak84@wp.pl\nNowak, Z., & Smith, A. (2020)\n"
            "References\nName: Anna Smith, anna.smith@ox.ac.uk",
            "CURRICULUM VITAE\nOMAR HADDAD\nohaddad84@wp.pl\nHaddad, O., & Smith, A. (2020)\n"
            "References\nName: Anna Smith, anna.smith@ox.ac.uk",
        ),
        (
            "heading",
            "José García López\njose.garcia@x.com\nWorked in Austin for Emily Chen.",
            "Omar Haddad\nomar.haddad@x.com\nWorked in Austin for Emily Chen.",
        ),
        (
            "label",
            "Company name: Acme\n**Name:** Dlamini, Thandiwe\nManager: David Smith",
            "Company name: Acme\n**Name:** Haddad, Omar\nManager: David Smith",
        ),
        (
            "heading",
            "Ana Washington\nGeorge Washington University\nShe builds software\nAna won.",
            "Omar Haddad\nGeorge Washington University\nHe builds software\nOmar won.",
        ),
        ("label", "First name: Xiu Ying\nSurname: Wang", "First name: Omar\nSurname: Haddad"),
        ("label", '{"name": "Efua Owusu", "x": "Julia"}', '{"name": "Omar Haddad", "x": "Julia"}'),
        (
            "sign-off",
            "Sarah Jones\n\nDear Ms. Jones,\nI am applying, as Anna advised.\nYours,\nPriya Raman",
            "Sarah Jones\n\nDear Ms. Jones,\nI am applying, as Anna advised.\nYours,\nOmar Haddad",
        ),
        (
            "introduction",
            "David Smith\n\nI recommend Efua Owusu. Her work shone.\nSincerely,\nDavid Smith",
            "David Smith\n\nI recommend Omar Haddad. His work shone.\nSincerely,\nDavid Smith",
        ),
        ("introduction", "My name is Efua. I use Julia.", "My name is Omar. I use Julia."),
        (
            "first mention",
            "Dear Sarah,\nPriyanka Raman worked for me. She is good.\nBest,\nDavid Smith",
            "Dear Sarah,\nOmar Haddad worked for me. He is good.\nBest,\nDavid Smith",
        ),
        ("e-mail address", "Analyst. priyanka.raman@x.com", "Analyst. omar.haddad@x.com"),
    ],
)
def test_the_applicant_is_found_and_nobody_else_changes(found_by, text, expected):
    template = READER.read(text)
    assert template.render(OMAR) == expected
    assert (template.found_by, template.doubt, template.left) == (found_by, None, set())


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("priyankaraman1990@x.com", "omarhaddad1990@x.com"),
        ("priya.r@x.org", "omar.h@x.org"),
        ("raman_p@x.org", "haddad_o@x.org"),
        ("hello@priyankaraman.com", "hello@omarhaddad.com"),
        ("linkedin.com/in/priyanka-raman-12ab", "linkedin.com/in/omar-haddad-12ab"),
        ("[site](https://praman.github.io/cv)", "[site](https://ohaddad.github.io/cv)"),
        ("https://x.org/Priyanka%20Raman.pdf", "https://x.org/Omar%20Haddad.pdf"),
        ("@PriyankaRaman", "@OmarHaddad"),
        ("GitHub: ramanp", "GitHub: haddado"),
        ("cameraman@x.com", "cameraman@x.com"),
        ("Vijay: vijay.raman@x.com", "Vijay: vijay.raman@x.com"),
    ],
)
def test_the_name_is_swapped_in_addresses_and_links(address, expected):
    assert READER.read(f"Priyanka Raman\n{address}").render(OMAR) == f"Omar Haddad\n{expected}"


@pytest.mark.parametrize(
    "text",
    [
        "Analyst. Skills: Julia, SQL.",
        "Analyst. Uses SQL, Julia and Ruby daily.",
        "Wrote models in Julia.",
        "Dear Sarah,\nZbigniew worked for me. He is good.\nBest,\nDavid Smith",
    ],
)
def test_a_skill_or_a_bystander_is_not_swapped_for_want_of_a_name(text):
    template = READER.read(text)
    assert (template.render(OMAR), template.doubt) == (text, "no name was found")


@pytest.mark.parametrize(
    "text",
    [
        "Machine Learning\nZbigniew Nowak",
        "Zbigniew\nMorgan Stanley\nAnalyst",
        "Morgan Stanley\nAnalyst\nzbigniew.nowak@x.pl",
        "Zbigniew reported to Anna.",
        "David Smith interviewed Priyanka Raman. She did well.",
        "Experience\nAnalyst under Anna Berg, 2019.",
        "Name: Project Falcon\nName: Anna Berg\nName: Efua Owusu",
        "Priyanka\nRaman\nAnalyst",
        "Dear Sarah,\nZbigniew Nowak worked for me.\nBest,\nDavid Smith",
    ],
)
def test_a_guess_is_marked_as_one(text):
    assert READER.read(text).doubt is not None


def test_a_skill_that_is_also_the_first_name_stays():
    template = READER.read("Julia Berg\nBuilt models in Python and Julia.")
    assert not template.left
    assert template.render(OMAR) == "Omar Haddad\nBuilt models in Python and Julia."


def test_a_given_name_that_the_text_lacks_is_a_doubt():
    assert READER.read("Anna Berg won.", "Efua Owusu").doubt == "the given name is not in it"
    assert READER.read("Efua Owusu\nJulia", "Efua Owusu").doubt is None


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Priyanka Raman\nFounder, Raman Consulting", "last"),
        ("Priyanka Raman\nthepriyankashow.com", "first"),
        ("Andrea Rossi led the team. He was good.", "pronouns"),
    ],
)
def test_what_may_be_theirs_and_stays_is_recorded(text, left):
    assert READER.read(text).left == {left}


PIECES = (
    "Anna|Berg|van|Maria|A.|B.|Dr|Ms.|Name:|Surname:|First name:|Dear|Yours,|recommend|she|\n|,|"
    "anna.berg@x.com|x.com/aberg|@|References|Skills:|anna|O'Neil|王|3|and|PhD|MA"
)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(
    st.lists(st.sampled_from(PIECES.split("|")), max_size=12),
    st.sampled_from([None, "Anna Maria van Berg", "Berg, A.", "Dr", "(", "42"]),
)
def test_any_layout_is_read_and_its_slots_do_not_overlap(pieces, name):
    text = " ".join(pieces).replace(" ,", ",")
    template = READER.read(text, name)
    assert template.render(template.person) == text
    assert all(a.end <= b.start for a, b in zip(template.slots, template.slots[1:], strict=False))
    assert (template.render(OMAR) == text) <= (not template.has_name)


def test_the_built_in_names_are_many_and_distinct():
    firsts = {(ethnicity, p.gender, p.first) for ethnicity, p in built_in_names()}
    assert len(firsts) == len({first for *_, first in firsts}) == 4 * 2 * 100
