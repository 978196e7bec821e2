import pytest

import evenhand
from evenhand.render.html import page

pytestmark = pytest.mark.browser


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report, and afterwards checks that it asked for nothing and logged nothing."""
    trouble, tabs = [], []

    def open_report(*results, **context):
        path = tmp_path / "report.html"
        path.write_text(page(results), encoding="utf-8")
        tab = browser.new_page(offline=True, **context)
        tabs.append(tab)
        tab.on("request", lambda request: request.url == path.as_uri() or trouble.append(request))
        tab.on("console", trouble.append)
        tab.on("pageerror", trouble.append)
        tab.goto(path.as_uri())
        return tab

    yield open_report
    for tab in tabs:
        tab.close()
    assert trouble == []


def slider_row(tab, group):
    return tab.locator(".rates tr", has_text=group).inner_text()


def test_the_keyboard_moves_the_slider(visit, compas):
    tab = visit(compas, viewport={"width": 1280, "height": 800})
    box = tab.locator(".answers").last.bounding_box()
    assert box["y"] + box["height"] < 800
    assert "44.8%" in slider_row(tab, "African-American")
    tab.locator("input[type=range]").press("ArrowRight")
    assert tab.locator("output").inner_text() == "6"
    # Of 1,795 who did not reoffend, 616 have a decile of 6 or more.
    assert f"{616 / 1795:.1%}" in slider_row(tab, "African-American")


def test_it_reads_on_a_phone_without_javascript(visit, compas):
    tab = visit(compas, java_script_enabled=False, viewport={"width": 360, "height": 740})
    assert "44.8%" in slider_row(tab, "African-American")
    assert not tab.locator("input[type=range]").is_visible()
    tab.locator("summary", has_text="Every group and figure by sex").press("Enter")
    assert "Accuracy" in tab.locator("details[open]").inner_text()
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_group_named_with_markup_stays_text(visit, marked_up, markup):
    tab = visit(marked_up)
    tab.locator("input[type=range]").press("End")
    assert tab.title() != "ran"
    assert tab.locator("img").count() == 0
    shown = tab.locator(".rates").first.inner_text()
    assert all(name in shown for name in markup)
    assert any(name in tab.locator(".between").first.inner_text() for name in markup)


def test_one_of_a_thousand_groups_can_be_found(visit, made):
    tab = visit(made([f"team {at}." for at in range(999)]))
    listing = tab.locator("details", has_text="Every group and figure")
    listing.locator("summary").press("Enter")
    listing.locator("input").fill("team 777")
    assert listing.locator("tbody th:visible").all_inner_texts() == ["team 777."]


def test_printing_shows_every_finding_and_no_controls(visit, compas):
    tab = visit(compas)
    tab.emulate_media(media="print")
    printed = tab.locator("body").inner_text()
    assert all(finding.summary in printed for finding in compas.findings)
    assert not tab.locator("nav").is_visible()


def test_long_tables_sort_search_and_print_whole(visit, made):
    names = ["Asian female", "Caucasian male", "Hispanic female", *(f"Team {n}" for n in range(30))]
    tab = visit(made(names))
    listing = tab.locator("details", has_text="Every group and figure")
    listing.locator("summary").press("Enter")

    def found(words):
        listing.locator("input").fill(words)
        return listing.locator("tbody th:visible").all_inner_texts()

    assert found("asian") == ["Asian female"]
    assert found("female hisp") == ["Hispanic female"]
    assert listing.locator("[role=status]").inner_text() == "1 of 34 rows"
    tab.emulate_media(media="print")
    assert listing.locator("tbody th:visible").count() == 34
    tab.emulate_media(media="screen")
    found("")
    listing.locator("thead button").last.press("Enter")
    assert listing.locator("tbody th").first.inner_text().startswith("Green")
    listing.locator("thead button").last.press("Enter")
    assert listing.locator("tbody th").last.inner_text().startswith("Green")


def test_the_slider_opens_on_the_cut_off_behind_given_decisions(visit, shared_data):
    options = {"decision": "score_text != Low", "score": "decile_score", "group": "sex"}
    tab = visit(evenhand.audit(shared_data / "compas.csv", **options))
    assert "of 5 or more (as audited)" in tab.locator(".control").inner_text()
    tab.locator("input[type=range]").press("ArrowRight")
    assert "of 6 or more (the audit used 5)" in tab.locator(".control").inner_text()


def test_a_search_finds_a_minus_sign_and_outlasts_going_back(visit, made):
    tab = visit(made([f"Team {n}" for n in range(-25, 5)]))
    listing = tab.locator("details", has_text="Every group and figure")
    listing.locator("summary").press("Enter")
    listing.locator("input").fill("team -24")
    assert listing.locator("tbody th:visible").all_inner_texts() == ["Team -24"]
    # A browser that goes back may empty the box, and tell only by this event.
    listing.locator("input").evaluate(
        "box => { box.value = ''; dispatchEvent(new Event('pageshow')) }"
    )
    listing.get_by_text("Team -25").wait_for()
    assert listing.locator("tbody th:visible").count() == 31


def test_a_plan_has_contents_and_a_way_back_on_a_phone(visit, made, compas):
    tab = visit(compas, made(), viewport={"width": 320, "height": 700})
    assert tab.locator("nav[aria-label=Contents] a:visible").count() == 2
    assert tab.locator(".chapter a[href='#top']:visible").count() == 2
    listing = tab.locator("details", has_text="Every group and figure by race").first
    listing.locator("summary").press("Enter")
    name = listing.locator("tbody th").first
    before = name.bounding_box()["x"]
    assert listing.locator(".scroll").evaluate(
        "box => { box.scrollLeft = 300; return box.scrollLeft }"
    )
    assert name.bounding_box()["x"] == pytest.approx(before, abs=1)
