"""--plot FILE.html, in Chromium. Rows of two columns are their own map, with known places."""

import csv
import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from selenium import webdriver
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.by import By
from support import refusal, report, run, save, save_csv, warns

TRUTH = np.repeat([0, 1, 2], [30, 20, 10])
TOPICS = ["refund", "Passwörd", "parcel"]
TEXTS = [f"my {TOPICS[c]} #{i}." for i, c in enumerate(TRUTH)]
RIGHTMOST, TOPMOST = 35, 55
MARKUP = [
    "</script><script>document.title = 'ran'</script>",
    "<img src=absent.png onerror=\"document.title = 'ran'\">",
    "<!--<script> a@b \\u0041 &amp; %s%n ${1}",
    "one\u2028two\u2029\x1b\n\"three\" 'four' \U0001f600",
]


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, name):
        self.driver.get(Path(name).resolve().as_uri())

    def part(self, name):
        return self.driver.find_element(By.ID, name)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(one => one.textContent)"
        return self.driver.execute_script(script, selector)

    def listed(self):
        return self.texts("li span")

    def click(self, index):
        self.driver.find_elements(By.CSS_SELECTOR, "li button")[index].click()

    def search(self, words):
        self.part("reset").click()
        self.part("search").send_keys(words)
        return self.listed()

    def shot(self, name):
        self.driver.execute_async_script("requestAnimationFrame(arguments[0])")
        return np.asarray(Image.open(io.BytesIO(self.part(name).screenshot_as_png)).convert("RGB"))

    def ink(self):
        """The places of the map's strongly coloured pixels, as x and y."""
        return np.argwhere(np.ptp(self.shot("map"), axis=2) > 80)[:, ::-1]

    def read_at(self, place):
        """The card's heading, file and text; or nothing."""
        actions = ActionBuilder(self.driver, duration=0)
        actions.pointer_action.move_to_location(*map(int, place))
        actions.perform()
        return self.texts("#card:not([hidden]) > :not(img)")

    def requests(self):
        events = [json.loads(e["message"])["message"] for e in self.driver.get_log("performance")]
        sent = [e["params"] for e in events if e["method"] == "Network.requestWillBeSent"]
        return [one["request"]["url"] for one in sent if one["documentURL"].startswith("file:")]


@pytest.fixture(scope="module")
def browser():
    """With both paths given, Selenium downloads nothing; and the browser can resolve no name."""
    paths = [shutil.which(name) for name in ("chromium", "chromedriver")]
    assert all(paths), "the tests of the page need chromium and chromium-driver"
    options = webdriver.ChromeOptions()
    options.binary_location = paths[0]
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    options.add_argument("--headless")
    options.add_argument("--window-size=1100,800")
    options.add_argument("--disable-dev-shm-usage")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(paths[1])) as driver:
        yield driver


@pytest.fixture
def page(browser):
    """The console has the scripts' errors, and the requests that the page's policy blocked."""
    own = Page(browser)
    yield own
    messages, requests = browser.get_log("browser"), own.requests()
    assert messages == []
    assert len([url for url in requests if not url.startswith("data:")]) == 1


@pytest.fixture
def rows(rng):
    values = rng.uniform(-1, 1, (60, 2)) + np.array([[0, 0], [10, 0], [0, 10]])[TRUTH]
    values[RIGHTMOST], values[TOPMOST] = (12, 0), (0, 12)
    save("x.npy", values)
    Path("t.txt").write_text("\n".join(TEXTS), encoding="utf-8")
    return values


@pytest.fixture
def tickets(page, rows):
    run("cluster", "x.npy", "-k3", "--texts=t.txt", "--plot=p.html")
    page.open("p.html")
    return page


def test_pointing_at_a_row_shows_its_text(tickets):
    assert tickets.driver.title.startswith("60 rows in 3 clusters")
    ink = tickets.ink()
    for row, place in ((RIGHTMOST, ink[ink[:, 0].argmax()]), (TOPMOST, ink[ink[:, 1].argmin()])):
        heading, _, text = tickets.read_at(place)
        assert text == TEXTS[row]
        assert heading.startswith(f"row {row + 1}, ")
        assert heading.endswith(f"% in cluster {TRUTH[row]}: {TOPICS[TRUTH[row]].lower()}")
        assert tickets.part("card").is_displayed()
    assert tickets.read_at((ink[:, 0].max(), ink[:, 1].min())) == []


def test_zooming_and_dragging(tickets):
    ink = tickets.ink()
    edge = ink[ink[:, 0].argmax()]
    x, y = ink[np.hypot(*(ink - edge).T) < 12].mean(0).round().astype(int).tolist()
    actions = ActionBuilder(tickets.driver, duration=0)
    actions.wheel_action.scroll(x, y, delta_y=-400)
    actions.perform()
    assert tickets.ink()[:, 1].min() > ink[:, 1].min() + 200, "the upper cluster has left"
    assert tickets.read_at((x, y))[2] == TEXTS[RIGHTMOST]

    actions.pointer_action.pointer_down().move_to_location(x - 150, y - 100).pointer_up()
    actions.perform()
    assert tickets.read_at((x, y)) == []
    assert tickets.read_at((x - 150, y - 100))[2] == TEXTS[RIGHTMOST]

    tickets.part("reset").click()
    np.testing.assert_array_equal(tickets.ink(), ink)
    tickets.part("farther").click()
    assert np.ptp(tickets.ink()[:, 0]) == pytest.approx(np.ptp(ink[:, 0]) / 2, abs=10)
    tickets.part("closer").click()
    np.testing.assert_array_equal(tickets.ink(), ink)


def test_searching_and_listing(tickets):
    assert tickets.listed() == [f"cluster {c}: {name.lower()}" for c, name in enumerate(TOPICS)]
    middle = tickets.ink()[:, 0].max() / 2
    assert tickets.search("PASSWORD") == TEXTS[30:50]
    assert tickets.part("count").text == "20 rows"
    assert tickets.ink()[:, 0].min() > middle, "the others are pale"
    assert tickets.search("#4 refund") == [TEXTS[4]]
    assert tickets.search(".*") == []
    tickets.part("reset").click()
    tickets.click(2)
    listed = tickets.listed()
    assert sorted(listed) == TEXTS[50:]
    tickets.click(3)
    assert tickets.texts("#card:not([hidden]) p") == ["", listed[3]]


def test_users_text_stays_text(page, rows):
    """As texts, as names with a stray byte, and as labels."""
    texts = [*MARKUP, "x" + "é" * 5000, *TEXTS[5:]]
    cells = [(text, MARKUP[TRUTH[i]] * (i % 3 == 0)) for i, text in enumerate(texts)]
    with open("t.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *cells])
    Path("n.txt").write_bytes(b"caf\xe9</script><b>\n" * 60)
    words = ["--texts=t.csv", "--labels=t.csv:label", "--names=n.txt"]
    run("cluster", "x.npy", *words, "--plot=p.html")
    page.open("p.html")
    assert page.listed() == [f"cluster {c}: {MARKUP[c]}" for c in range(3)]
    assert page.search("caf")[:4] == MARKUP
    for row, text in enumerate([*MARKUP, "x" + "é" * 1000 + "…"]):
        page.click(row)
        assert page.texts("#card p") == ["caf\\xe9</script><b>", text]
    assert (page.texts("img, b"), len(page.texts("script"))) == ([], 2)
    assert page.driver.title.startswith("60 rows")


def test_each_row_shows_its_photo(page, rows):
    """The page is opened after its photos are gone."""
    Path("photos").mkdir()
    for row in range(1, 60):
        Image.new("RGB", (40, 30), (4 * row, 200, 255 - 4 * row)).save(f"photos/{row}.png")
    Path("n.txt").write_text("".join(f"photos/{row}.png\n" for row in range(60)))
    result = report("cluster", "x.npy", "-k3", "--names=n.txt", "--plot=p.html")
    assert warns(result, "the page lacks photos/0.png, which is not found")
    shutil.rmtree("photos")
    page.open("p.html")
    ink = page.ink()
    for row, place in ((RIGHTMOST, ink[ink[:, 0].argmax()]), (TOPMOST, ink[ink[:, 1].argmin()])):
        assert page.read_at(place)[1] == f"photos/{row}.png"
        assert (page.shot("card") == (4 * row, 200, 255 - 4 * row)).all(2).sum() > 100 * 75


def test_a_prediction_with_an_empty_row_and_no_estimate(page, rows):
    run("cluster", "x.npy", "-k3", "--method=kmeans", "-o", "m.json")
    rows[0] = np.nan
    run("predict", "m.json", save("new.npy", rows), "-k2", "--plot=p.HTML")
    page.open("p.HTML")
    assert page.driver.title == "59 rows in 2 clusters"
    ink = page.ink()
    assert page.read_at(ink[ink[:, 0].argmax()])[0].startswith(f"row {RIGHTMOST + 1}, in cluster")


def test_only_a_clustering_has_a_page(rng):
    save_csv("x.csv", x=rng.normal(size=50))
    words = ["fit", "x.csv", "--model=gaussian"]
    assert ".png or .svg" in refusal(*words, "--plot=p.html", status=2)
    run(*words, "-o", "m.json")
    assert "nce cluster" in refusal("predict", "m.json", "x.csv", "--plot=p.html", status=2)
    assert not Path("p.html").exists()
