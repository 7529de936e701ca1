import json
import os
import shutil
import subprocess
from html.parser import HTMLParser
from importlib.resources import files

import pytest

from grammarlab.formats.load import dump, loads

EXAMPLES = files("grammarlab.examples")
HOSTILE = "<script>document.title='hacked'</script>$\\frac$\x1b[2J"
SHOWN = HOSTILE.replace("\x1b", "\\x1b")
BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(html)
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data.strip())

    def values(self, *names):
        return [found[name] for _, found in self.elements for name in names if name in found]


@pytest.fixture(scope="module")
def society(run):
    rules = run("induce", EXAMPLES / "train.mrg", "--model", "pcfg").data
    evolved = loads(run("evolve", "--generations", 3, stdin=rules).data)
    return dump(evolved.logged(HOSTILE))


@pytest.fixture(scope="module")
def treebank(tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "test.mrg"
    path.write_text((EXAMPLES / "test.mrg").read_text().replace("(. .)", f"(. {HOSTILE})"))
    return path


@pytest.fixture(scope="module")
def html(run, society, treebank):
    result = run("report", "--treebank", treebank, stdin=society)
    assert result.code == 0, result.stderr
    return result.stdout


def test_page_agrees_with_diff(run, society, treebank, html, tmp_path):
    (tmp_path / "before.rules").write_bytes(dump(loads(society).grammar))
    diff = run("diff", tmp_path / "before.rules", "-", "--on", treebank, "--json", stdin=society)
    found, page = json.loads(diff.stdout), Page(html)
    assert f"{found['on']['before']['f1']:.2f} → {found['on']['after']['f1']:.2f}" in page.texts
    assert found["rules"][0]["rule"] in page.texts
    assert f"{found['rules'][0]['wording']} (moved" in page.text
    assert f"Sentence {found['on']['sentences'][0]['number']}," in page.text
    assert {"Fitness", "Mean F1", "Disagreement", "backbone", "Before", "After"} <= set(page.texts)


def test_page_needs_nothing_else(html):
    page = Page(html)
    ids = page.values("id")
    assert len(ids) == len(set(ids))
    links = page.values("href", "xlink:href", "src")
    assert links and {link.removeprefix("#") for link in links} <= set(ids)


def test_users_text_stays_text(html):
    page = Page(html)
    assert "script" not in [tag for tag, _ in page.elements]
    assert "\x1b" not in html
    assert page.texts.count(SHOWN) > 2  # The log, and a word in each drawing.


def test_bytes_repeat(run, society, treebank, html):
    assert run("report", "--treebank", treebank, "--jobs", 1, stdin=society).stdout == html


def test_own_trees_come_with_a_warning(run, society, html):
    assert "The final grammar has counted them" in run("report", stdin=society).stdout
    assert "has counted them" not in html


def test_a_grammar_is_a_society_before_its_games(run):
    rules = run("induce", EXAMPLES / "bear-hugs.mrg", "--model", "pcfg").data
    text = Page(run("report", stdin=rules).stdout).text
    assert "No games have been played" in text and "No rule changed" in text
    assert "does not record how far its agents differ" in text


@pytest.mark.skipif(not BROWSER, reason="needs chromium on PATH")
def test_in_a_browser(html, tmp_path):
    """A second page frames the report, which may run no script itself, and measures it."""
    (tmp_path / "report.html").write_text(html, "utf-8")
    (tmp_path / "probe.html").write_text(
        """<iframe src="report.html" width="1200" onload="
            const page = this.contentDocument, root = page.documentElement;
            const boxes = [...page.querySelectorAll(':is(.chart, .columns .scroll) > svg')];
            document.body.textContent = JSON.stringify({
                title: page.title,
                overflow: root.scrollWidth - root.clientWidth,
                heights: boxes.map(svg => svg.getBoundingClientRect().height),
            })"></iframe>"""
    )
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking "
    flags += "disable-component-update disable-sync allow-file-access-from-files dump-dom"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    arguments = [*(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'user'}"]
    command = [BROWSER, *arguments, (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    seen = json.loads(Page(dom).text)
    assert (seen["title"], seen["overflow"]) == ("A run: grammarlab report", 0)
    assert len(seen["heights"]) >= 4 and min(seen["heights"]) > 100


def test_phrases_are_described_as_inspect_does(run, society, html):
    told = run("inspect", "--symbol", "PP", "--examples", 0, stdin=society).stdout.splitlines()
    assert "Its parents" in told[0]
    assert {told[0], told[2], told[3].strip()} <= {*Page(html).texts}
