"""The workbench in a real browser. Any console error, pop-up or outside request fails a test."""

import json
import re
import shutil
from datetime import date

import pytest
from playwright.sync_api import expect, sync_playwright

from core.registry import ALGORITHMS
from tests.api.test_editing import OTHERS, WEATHER
from tests.api.test_models import ARTICLE
from tests.doors.conftest import HOSTILE, KEY
from tests.samples import BRIEFS

TABS = (
    "topics",
    "topics/1",
    "article",
    "documents",
    "trends",
    "trends?by=metadata.desk",
    "emerging",
    "quality",
    "manage",
)
SETTLED = (
    "!document.querySelector('[aria-busy], .loading') && [...document.querySelectorAll('.chart')].every(c => c.data)"
)
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("The workbench is not tested: install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def stranger(browser, url):
    """A page that has not been given the key. Statuses in `expected` may fail."""
    context, faults = browser.new_context(base_url=url, timezone_id="America/New_York"), []
    page = context.new_page()
    page.expected = ()

    def on_console(message):
        if message.type == "error" and not any(f"status of {status}" in message.text for status in page.expected):
            faults.append(message.text)

    page.on("console", on_console)
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    page.on(
        "request",
        lambda request: (
            request.url.removeprefix("blob:").startswith((url + "/", "data:")) or faults.append(request.url)
        ),
    )
    yield page
    context.close()
    assert not faults


@pytest.fixture
def page(stranger):
    stranger.add_init_script(f"if (location.host) sessionStorage.setItem('key', '{KEY}')")
    return stranger


def show(page, address):
    page.goto("about:blank")
    page.goto(f"/#{address}")
    wait_until_drawn(page)


def follow(page, address):
    """As a link does, which spares loading the scripts again."""
    page.evaluate("to => { document.querySelector('main').replaceChildren(); location.hash = to; }", address)
    wait_until_drawn(page)


def wait_until_drawn(page):
    expect(page.locator("h1")).to_be_visible()
    page.wait_for_function(f"() => {SETTLED}")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_from_dropping_a_file_to_renaming_a_topic_and_tagging_an_article(page, service, briefs_csv):
    page.goto("/")
    dropped = page.evaluate_handle(
        "text => { const moved = new DataTransfer(); moved.items.add(new File([text], 'briefs.csv')); return moved; }",
        briefs_csv.read_text(),
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": dropped})
    expect(page.locator("main")).to_contain_text("briefs.csv gave 180 documents")
    expect(page.locator("main")).to_contain_text("text ← body")
    expect(page.locator(".figures")).to_contain_text("English")
    page.locator("[name=num_topics]").fill("6")
    press(page, "Train a model")

    page.locator(".topics li", has_text="forecasters").get_by_role("link").click()
    expect(page.locator(".headline").first).to_have_text(HOSTILE)
    words = page.locator(".wordbars").inner_text()
    page.get_by_label("Relevance").fill("0")
    expect(page.locator(".wordbars")).not_to_have_text(words, use_inner_text=True)
    page.get_by_label("Name").fill(HOSTILE[:-6])
    page.keyboard.press("Enter")
    expect(page.locator(".subject")).to_have_text(HOSTILE[:-6])
    model, topic_id = re.search(r"#(/models/\w+)/topics/(\d+)\?relevance=0$", page.url).groups()
    assert service.read(f"{model}/topics/{topic_id}")["label"] == HOSTILE[:-6]

    page.get_by_role("link", name="Try an article").click()
    page.get_by_label("Article").fill(f"{ARTICLE} <b>US</b>")
    press(page, "Find its topics")
    expect(page.locator(".topics h3").nth(1)).to_have_text(HOSTILE[:-6])
    expect(page.locator(".article.whole")).to_have_text(f"{ARTICLE} <b>US</b>")
    expect(page.locator("mark", has_text="storm")).to_have_attribute("title", HOSTILE[:-6])
    expect(page.locator("mark").first).to_have_text("central bank")
    expect(page.locator(".story")).to_have_count(6)
    page.get_by_label("Article").fill(f"Inflation. {'1,234 | ' * 200} {ARTICLE}")
    press(page, "Find its topics")
    expect(page.locator(".article.whole", has_text="1,234").locator("mark", has_text="storm")).to_be_visible()
    page.locator(".topics a").first.click()
    expect(page.locator(".subject")).to_be_visible()
    page.go_back()
    expect(page.locator("mark", has_text="storm")).to_be_visible()

    for tab in TABS:
        follow(page, f"{model}/{tab}")
        assert page.locator("main img, main a[*|href*='example.org']").count() == 0
    show(page, model)
    expect(page.locator(".chart")).to_contain_text(HOSTILE[:20])


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_page_of_every_algorithm_fits_a_phone(page, service, algorithm):
    model = service.train(BRIEFS, algorithm=algorithm, num_topics="auto")
    page.set_viewport_size({"width": 375, "height": 700})
    addresses = [f"{model}/{tab}" for tab in TABS]
    if algorithm == "lda":
        addresses += ["/", "/compare", f"/corpora/{service.read(model)['corpus_id']}"]
    show(page, "/compare")
    for address in addresses:
        follow(page, address)
        assert page.locator(".error").all_inner_texts() == [], address
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, address
        assert not re.search(r"undefined|NaN|\[object|\bnull\b", page.locator("main").inner_text()), address


@pytest.mark.slow
def test_an_editors_week(page, service):
    corpus = service.corpus(OTHERS)
    model = service.train(corpus, num_topics=5)
    show(page, f"{model}/topics/0")
    page.get_by_label("Merge into").select_option("1")
    press(page, "Merge")
    press(page, "Undo the merge")
    press(page, "Hide")
    expect(page.locator(".badge", has_text="hidden")).to_be_visible()
    expect(page.get_by_role("button", name="Show")).to_be_focused()
    assert [service.read(f"{model}/topics/0")[name] for name in ("hidden", "merged_into")] == [True, None]

    show(page, f"{model}/trends?period=month&topics=2")
    page.get_by_text("The numbers").click()
    page.locator("td a").first.click()
    trends = service.read(f"{model}/trends", period="month", topic=2)
    count = trends["topics"][0]["points"][0]["count"]
    expect(page.locator("main h2")).to_have_text(f"{count} stories")

    show(page, f"{model}/trends?period=day")
    page.get_by_text("The numbers").click()
    first_day = date.fromisoformat(min(brief["date"] for brief in OTHERS))
    expect(page.locator("td").first).to_contain_text(f"{first_day.day} {first_day:%b}")

    show(page, f"{model}/emerging")
    lines = "\n".join([*map(json.dumps, WEATHER), "{broken"])
    page.locator("[type=file]").set_input_files({"name": "new.jsonl", "mimeType": "", "buffer": lines.encode()})
    expect(page.locator("main")).to_contain_text("1 row skipped")
    expect(page.locator(".card").first).to_contain_text("storm")
    expect(page.locator("main")).to_contain_text(f"among {len(WEATHER)} new stories")
    page.get_by_role("link", name="retrain", exact=True).click()
    page.get_by_label("New alias").fill("desk")
    press(page, "Point it here")
    expect(page.locator("h1 .badge")).to_have_text("desk")
    page.locator("[name=num_topics]").fill("6")
    press(page, "Retrain")
    expect(page.get_by_role("row", name=re.compile("^New .*storm"))).to_be_visible()
    press(page, "Promote this model")
    expect(page.locator("h1 .badge")).to_have_text("desk")
    assert service.read("/models/desk")["num_topics"] == 6
    with page.expect_download() as download:
        press(page, "Topics as CSV")
    assert download.value.path().read_bytes() == service.get("/models/desk/topics.csv").content
    press(page, "Move it back")
    expect(page.locator("h1 .badge")).to_have_count(0)
    assert service.read("/models/desk")["num_topics"] == 5


@pytest.mark.slow
def test_settings_reach_the_request_and_training_can_be_cancelled(page, service):
    page.expected = (422,)
    show(page, service.corpus(BRIEFS))
    page.get_by_text("Settings").click()
    page.locator("[name=num_topics]").fill("999")
    page.locator("[name='text.stop_words']").fill("said, per cent")
    page.locator("[name='params.iterations']").fill("100000")
    page.locator("[name=seed_topics]").fill("Floods: flood, river")
    press(page, "Train a model")
    expect(page.get_by_role("alert")).to_contain_text("largest usable number is 180")
    page.locator("[name=num_topics]").fill("150")
    press(page, "Train a model")
    expect(page.locator(".training")).to_contain_text("Finding topics")
    press(page, "Cancel")
    expect(page.locator(".empty")).to_contain_text("Training was cancelled")
    config = service.read(page.url.partition("#")[2])["config"]
    assert (config["text"]["stop_words"], config["seed_topics"]) == (
        ["said", "per cent"],
        [{"label": "Floods", "words": ["flood", "river"]}],
    )


def test_an_unclear_file_can_be_read_again_and_leaves_no_empty_corpus(page, service):
    page.expected, before = (422,), service.read("/corpora")["total"]
    show(page, "/")
    file = {
        "name": "dates.csv",
        "mimeType": "text/csv",
        "buffer": b"date,text\n01/02/2024,The storm came\n03/04/2024,It went",
    }
    page.locator(".drop input").set_input_files(file)
    expect(page.get_by_role("alert")).to_contain_text("day_first")
    assert service.read("/corpora")["total"] == before
    page.get_by_label("01/02/2024 is").select_option("true")
    press(page, "Read it again")
    expect(page.locator("main")).to_contain_text("1 Feb 2024")


def test_a_bad_file_among_several_can_be_skipped_and_a_new_drop_starts_afresh(page):
    page.expected, contents = (422,), {"one.txt": b"The storm came", "bad.csv": b"", "two.txt": b"The storm went"}
    files = [{"name": name, "mimeType": "text/plain", "buffer": content} for name, content in contents.items()]
    for then, count in (
        (lambda: press(page, "Skip this file"), 2),
        (lambda: page.locator(".drop input").set_input_files(files[2]), 1),
    ):
        show(page, "/")
        page.locator(".drop input").set_input_files(files)
        expect(page.locator("main")).to_contain_text("1 file already in the corpus. 1 file still to read.")
        then()
        expect(page.locator(".lead")).to_contain_text(f"{count} document")


def test_it_asks_for_the_key_until_it_is_right_and_says_what_is_missing(stranger):
    stranger.expected = (401, 403, 404)
    stranger.goto("/#/models/gone")
    for key, prompt in (("wrong", "Whoever runs"), ("for-cms", "refused"), (KEY, "refused")):
        expect(stranger.get_by_role("dialog")).to_contain_text(prompt)
        stranger.keyboard.type(f"{key}\n")
    expect(stranger.get_by_role("alert")).to_contain_text("No model has the id 'gone'")


@pytest.mark.slow
def test_the_api_pages_need_no_other_host_and_no_inline_script_can_run(stranger):
    assert "default-src 'self';" in stranger.goto("/docs").headers["content-security-policy"]
    stranger.get_by_text("Fold in one document").click()
    expect(stranger.get_by_text("The central bank raised").first).to_be_visible()
