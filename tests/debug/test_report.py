import json
import os
import re
import subprocess
from html import unescape

import pytest

from tests.support import EXAMPLES

MARKUP = "</script><img src=x><!--<script>&amp;"
QUIET = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def browse(program, tmp_path):
    """Load report.html in a browser, and give what a piece of script returns."""
    chromium = program("chromium", "chromium-browser", "google-chrome")

    def run(script):
        probe = f"""<script>
            const all = (selector) => [...document.querySelectorAll(selector)];
            const texts = (selector) => all(selector).map((found) => found.textContent);
            document.title = JSON.stringify((() => {{ {script} }})());
        </script>"""
        page = tmp_path / "probed.html"
        page.write_text((tmp_path / "report.html").read_text("utf-8") + probe, "utf-8")
        flags = [*QUIET, f"--user-data-dir={tmp_path / 'profile'}"]
        if hasattr(os, "geteuid") and os.geteuid() == 0:
            flags.append("--no-sandbox")
        command = [chromium, *flags, "--dump-dom", page.as_uri()]
        dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
        return json.loads(unescape(re.search("<title>(.*?)</title>", dom.stdout)[1]))

    return run


def test_the_page_shows_each_change_and_follows_a_value(cli, browse, tmp_path):
    text = cli("opt", EXAMPLES / "vload2.nir", "-p", "").stdout
    (tmp_path / "<b>.nir").write_text(text.replace("words", f'"{MARKUP}"'))
    cli("opt", "<b>.nir", "-p", "cse,copy_prop_vars,remove_dead_variables", "--html", "report.html")
    assert not re.search(r"https?:|@import|url\(", (tmp_path / "report.html").read_text("utf-8"))
    seen = browse(
        """
        all(".removed .value")[0].click();
        return {
            titles: all(".column button").map((button) => button.firstChild.textContent),
            added: texts(".added"),
            followed: all(".column").map((column) => column.querySelectorAll(".followed").length),
            status: texts("#status")[0],
            outcomes: texts("#remarks td:nth-child(4)"),
            passes: texts("#passes td:first-child"),
            heading: texts("h1")[0],
            rows: texts(".row"),
            injected: all("img, b").length,
        };"""
    )
    assert seen["titles"] == ["input", "copy_prop_vars", "remove_dead_variables"]
    assert sum("vec2 %" in row for row in seen["added"]) == 2
    assert seen["followed"] == [2, 2, 0]
    assert seen["status"].endswith("is in the input, and is removed by copy_prop_vars.")
    assert seen["outcomes"].count("removed by copy_prop_vars") == 2
    assert seen["passes"] == ["cse", "copy_prop_vars", "remove_dead_variables"]
    assert (seen["heading"], seen["injected"]) == ("<b>.nir", 0)
    assert any(MARKUP in row for row in seen["rows"])


def test_the_columns_scroll_together(cli, browse):
    cli("opt", EXAMPLES / "wgsl" / "fft.wgsl", "-p", "vars_to_ssa", "--html", "report.html")
    before, after = browse(
        """
        const [left, right] = all(".code");
        const kept = (code) => [...code.querySelectorAll(".row:not(.added)")];
        const row = kept(right).findLast((row) => /%.* = /.test(row.textContent));
        const twin = kept(left).find((other) => other.textContent === row.textContent);
        const distance = () => twin.getBoundingClientRect().top - row.getBoundingClientRect().top;
        for (const code of [left, right]) code.style.flex = "0 0 36px";
        left.scrollTop = 0;
        right.scrollTop = row.offsetTop;
        const before = distance();
        for (const name of ["pointerenter", "scroll"]) right.dispatchEvent(new Event(name));
        return [before, distance()];"""
    )
    assert before > 100 and abs(after) < 2


def test_a_failed_run_gets_a_page_too(cli, browse):
    faulty = ["--plugin", EXAMPLES / "forward_2019.py", "-p", "forward_2019", "--reproducer", "r"]
    cli("opt", EXAMPLES / "vload2.nir", *faulty, "--html", "report.html", status=3)
    error, columns = browse('return [texts("#error:not([hidden])")[0], all(".column").length];')
    assert error.startswith("pass forward_2019 broke the IR")
    assert columns == 2
