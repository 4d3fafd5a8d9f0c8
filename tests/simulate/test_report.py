"""The HTML report, in a real browser with the network off."""

import base64
from xml.etree import ElementTree

from blocktimer.simulate import simulate
from blocktimer.simulate.loading import load
from blocktimer.simulate.report.page import to_html
from tests.simulate.support import burst, write

ODD_NAMES = ["<img src=x onerror=f()>", "$x^{$ & 定时器", "</style><b>'"]


def open_report(browser, folder, text, **options):
    source = load(write(folder, text))
    path = write(folder, to_html(simulate(source, jobs=1, **options), source.workload), "report.html")
    page, fetched, errors = browser.new_page(offline=True), [], []
    page.on("request", lambda request: fetched.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.goto(path.as_uri(), timeout=120_000)
    assert [url for url in fetched if not url.startswith("data:")] == [path.as_uri()]
    assert errors == []
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    return page


def words_in(image):
    svg = base64.b64decode(image.get_attribute("src").partition(",")[2])
    return {element.text for element in ElementTree.fromstring(svg).iter()}


def test_the_report_shows_the_figures_and_keeps_names_as_text(browser, tmp_path):
    classes = [burst(name, 4, lead=9 - place, ttl=1) for place, name in enumerate(ODD_NAMES)]
    head = 'description = "<script>f()</script>"\nblocks = 3\n[params]\nlane_cycles = 1_000_000\n'

    page = open_report(browser, tmp_path, head + "".join(classes), policies=["fifo"])

    assert page.locator(".card p").inner_text() == "66.7% of 12 fired"
    assert page.locator(".bar i").evaluate_all("bars => bars.map(bar => bar.title)") == [
        "on time: 4 (100.0%)",
        "late: 4 (100.0%)",
        "expired: 4 (100.0%)",
    ]
    assert page.locator(".outcome b").all_inner_texts() == ODD_NAMES
    assert page.locator(".lead").inner_text() == "<script>f()</script>"
    assert (page.locator("script").count(), page.locator("img").count()) == (0, 2)
    assert set(ODD_NAMES) <= words_in(page.locator("img").first)
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_a_sweep_has_its_own_plot_and_each_setting_opens_even_one_without_timers(browser, tmp_path):
    page = open_report(browser, tmp_path, burst("jobs", 1), policies=["aging"], sweep={"jobs.size": [0, 5]})

    assert {"jobs.size", "aging", "5"} <= words_in(page.locator("img").first)
    assert page.locator("summary").all_inner_texts() == ["jobs.size = 0", "jobs.size = 5"]
    card = page.locator(".card").last
    assert not card.is_visible()
    page.get_by_text("jobs.size = 5").click()
    assert "of 5 fired" in card.inner_text()


def test_a_caveat_on_every_setting_of_a_sweep_shows_without_unfolding(browser, tmp_path):
    text = 'blocks = 2\n[[class]]\nname = "a"\narrivals = "burst"\nsize = 2\n'
    always = open_report(browser, tmp_path, text, policies=["auction"], sweep={"a.size": [1, 2]})
    (note,) = always.locator(".note:visible").all_inner_texts()
    assert "cut to the auction's cap" in note
    limits = {"a.gas_limit": [500_000, 100_000]}
    sometimes = open_report(browser, tmp_path, text, policies=["auction"], sweep=limits)
    assert sometimes.locator(".note:visible").count() == 0
