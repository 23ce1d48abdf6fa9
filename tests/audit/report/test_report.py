"""The HTML report, in headless Chromium."""

import shutil

import pytest
from bank_script import DISCOUNT, MELONS, ROPE, boxes, except_for, many

from wellposed import audit
from wellposed.audit.report import page as report
from wellposed.audit.row import Judgement
from wellposed.audit.task import Problem
from wellposed.findings import Evidence, Finding, Fix, Witness

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("lm")]


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        try:
            chromium = driver.chromium.launch(executable_path=shutil.which("chromium"))
        except playwright.Error:
            pytest.skip("needs Chromium: install it, or run `playwright install chromium`")
        yield chromium


@pytest.fixture
def show(browser, tmp_path):
    """Open results as a page. The test fails if the page logs an error, opens a dialog or fetches anything."""
    path, events = tmp_path / "report.html", []
    page = browser.new_page(offline=True)
    for event in ("console", "pageerror", "dialog", "request"):
        page.on(event, lambda detail: getattr(detail, "url", None) == path.as_uri() or events.append(detail))

    def open_page(results):
        results.write(path)
        page.goto(path.as_uri())
        return page

    yield open_page
    page.close()
    assert events == []


def made_up(verdicts, name="bank.csv", extra=None):
    """Results for pairs of a question and its verdict, with no model."""
    results = audit.Results("fix", name, model=name)
    results.load((Problem(at, text), str(at + 1), extra or {}, verdict) for at, (text, verdict) in enumerate(verdicts))
    return results


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def test_it_opens_on_the_flagged_with_their_words_witnesses_and_fixes(show):
    page = show(audit.fix([boxes(1), MELONS, DISCOUNT]))
    assert texts(page, ".id") == ["2", "3"]
    assert texts(page, "mark.flawed") == ["4 melons", "another 5%"]
    assert texts(page, "article:last-child .witnesses th") == ["171", "170"]
    assert "".join(texts(page, ".fix.verified ins")) == " at $3 each"
    assert texts(page, "ins.invented") == ["3"]


def test_counts_filters_and_search(show, server):
    server.reply = except_for({boxes(2): ""})
    page = show(audit.check([{"question": text, "set": "Week 9"} for text in (*many(3), MELONS, DISCOUNT)]))
    assert texts(page, "#statuses .count") == ["5", "2", "0", "1", "2"]
    assert texts(page, "#types .count") == ["1", "1", "0", "0", "0"]
    page.fill("#search", "week ３ BOXES")
    assert texts(page, ".id") == ["3"]
    page.fill("#search", "")
    page.click("[data-type=INTPN]")
    assert texts(page, ".id") == ["5"] and page.inner_text("#definition")
    page.click("[data-status=unjudged]")
    assert texts(page, ".reason") == ["the reply was empty"]
    page.fill("#search", "melons")
    assert page.inner_text("#list") == "No problem matches."


def test_a_chinese_bank_gets_a_chinese_page(show):
    page = show(audit.check([ROPE]))
    assert page.get_attribute("html", "lang") == "zh"
    assert texts(page, ".status") == ["有问题"] and texts(page, "mark") == ["再剪去1/5"]
    assert texts(page, ".finding > p > b") == ["多种理解"]


def test_no_markup_runs_wherever_it_is_written(show):
    markup = "</script><!--<script>alert(1)</script><img src=x onerror=alert(2)>{{ 7 * 7 }} {count} $&"
    evidence = Evidence(
        kind="readings", summary=markup, formalization=markup, witnesses=(Witness(label=markup, value=markup),)
    )
    verdict = Judgement(
        status="flagged",
        error_types=[markup],
        findings=[Finding(error_type=markup, quote=markup, reason=markup, evidence=evidence)],
        fixes=[Fix(question=markup * 2, verified=False, reason=markup, answer=markup)],
        answer=markup,
        caveats=[markup],
    )
    page = show(made_up([(markup, verdict)], name=markup, extra={markup: markup}))
    assert texts(page, "h1") == texts(page, "mark") == texts(page, ".witnesses td") == [markup]
    assert texts(page, ".answer") == [f"Answer: {markup}"]
    assert page.locator("img").count() == 0


def test_a_large_bank_is_shown_a_page_at_a_time(show):
    page = show(made_up((text, Judgement(status="sound")) for text in many(20_000)))
    assert page.locator("article").count() == 50
    page.click("#next")
    assert page.inner_text("#shown") == "51–100 of 20,000"
    page.fill("#search", "19999 boxes")
    assert texts(page, ".id") == ["19999"]


def test_past_the_limit_rows_that_need_attention_are_kept_and_the_page_says_so(show, monkeypatch):
    monkeypatch.setattr(report, "MAX_ROWS", 3)
    page = show(made_up((boxes(at), Judgement(status="flagged" if at > 7 else "sound")) for at in range(10)))
    page.click("[data-status=all]")
    assert texts(page, ".id") == ["1", "9", "10"]
    assert "lists 3 of 10" in page.inner_text("#notices")


def test_it_fits_a_phone(show):
    page = show(audit.fix([DISCOUNT, ROPE, "x" * 500]))
    page.set_viewport_size({"width": 360, "height": 700})
    page.click("[data-status=all]")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
