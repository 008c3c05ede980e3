import html
import json
import os
import re
import shutil
import subprocess
from functools import cache

import numpy as np
import pytest
from pictures_cases import HOSTILE, KINDS, case, hostile, parabola, quietly
from report_reading import rows_of, section

import regpoly as rp
from regpoly.plots.sample import sample_of
from regpoly.report import SAMPLE_ROWS, render, write_report
from regpoly.rows.batches import Batch


@cache
def page_of(kind):
    model, data = case(kind)
    return render(model, sample_of(model, data).given)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_model_has_a_modest_page_that_loads_nothing(kind):
    page = page_of(kind)
    whole = "writes out the whole model" if kind == "wide ridge" else case(kind)[0].equation()
    assert whole in html.unescape(page)
    assert page.count("<svg ") >= 3
    assert len(page.encode()) < 1_500_000
    assert not re.search(r'(?:href|src)="(?!#|data:)|url\((?!#)|https?:|<script|@import', page)
    assert not re.search(r"\b(nan|None|inf)\b", re.sub(r"<[^>]*>", " ", page))


def test_coefficients_are_exact_only_for_unselected_least_squares():
    exact, chosen = (section(page_of(k), "coefficients") for k in ("least squares", "searched"))
    assert "are exact" in exact and rows_of(exact)[0][-1] == "p"
    assert "pproximate" in chosen and "are exact" not in chosen
    expected = np.polyfit(*parabola().values(), 2)[::-1]
    np.testing.assert_allclose([float(row[1]) for row in rows_of(exact)[1:]], expected, rtol=1e-6)
    assert "30 of 1,001 coefficients" in page_of("1,000 terms")


def test_extremes_and_inverse_are_the_parabolas():
    page, fitted = page_of("least squares"), np.polyfit(*parabola().values(), 2)
    _, values, places = rows_of(section(page, "extremes"))
    assert places[1] == "5 (high bound)"
    assert float(places[2]) == pytest.approx(-fitted[1] / (2 * fitted[0]), rel=1e-5)
    assert float(values[1]) == pytest.approx(np.polyval(fitted, 5), rel=1e-5)
    y, x, low, high = np.array(rows_of(section(page, "inverse"))[1:], dtype=float).T
    np.testing.assert_allclose(np.polyval(fitted, x), y, atol=1e-4)
    assert len(y) >= 5 and (low < x).all() and (x < high).all()
    assert rows_of(section(page_of("mixed"), "extremes"))[-3][0] == "q"


def test_a_sample_is_declared():
    data = parabola(SAMPLE_ROWS + 1000)
    model = quietly(data, "y", degree=2, alpha=0, cv=None)
    page = render(model, Batch(data["x"][::6, None], data["y"][::6]))
    assert "a sample of 1,000 of the 6,000 rows" in page
    assert 'id="sample"' not in page_of("searched")


def test_dropped_rows_and_warnings_are_told(tmp_path):
    source = tmp_path / "rows.csv"
    source.write_text("x,y\n1,2\n2,\n3,5\n4,9\n")
    model = quietly(source, "y", degree=4, alpha=0, cv=None)
    write_report(model, source, tmp_path / "report.html")
    page = html.unescape((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "left out: 1 with a missing value" in page
    assert "The data determine only 3 of the 5 coefficients" in section(page, "warnings")
    with pytest.raises(rp.RegpolyError, match="is an input"):
        write_report(model, source, source)


# Frames give exact widths: a headless window cannot be as narrow as a phone.
PROBE = """<!doctype html><meta charset="utf-8"><body><script>
onload = () => {
  const found = [...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
    return {
      title: page.title,
      heading: page.querySelector("h1").textContent,
      injected: all("b, i, script").length,
      labels: all("svg text").map(text => text.textContent),
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      narrowest: Math.min(...all("svg").map(svg => svg.getBoundingClientRect().width)),
      requests: frame.contentWindow.performance.getEntriesByType("resource").length,
    };
  });
  document.body.textContent = JSON.stringify(found);
};
</script>"""


def in_chromium(page, folder):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("Chromium is not installed")
    frames = [f'<iframe width="{w}" srcdoc="{html.escape(page)}"></iframe>' for w in (1200, 360)]
    (folder / "probe.html").write_text(PROBE + "".join(frames), encoding="utf-8")
    command = [
        browser, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
        "--disable-background-networking", "--disable-component-update", "--disable-sync",
        f"--user-data-dir={folder / 'profile'}", *["--no-sandbox"] * (os.geteuid() == 0),
        "--dump-dom", (folder / "probe.html").as_uri(),
    ]  # fmt: skip
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", shown.stdout, re.S)[1]))


def test_a_browser_shows_hostile_names_as_text_at_desktop_and_phone_widths(tmp_path):
    data = hostile()
    model = quietly(data, HOSTILE[0], degree=[1, 2])
    write_report(model, data, tmp_path / "report.html")
    desktop, phone = in_chromium((tmp_path / "report.html").read_text(encoding="utf-8"), tmp_path)
    for seen in (desktop, phone):
        assert seen["heading"] == HOSTILE[0] and seen["title"].startswith(HOSTILE[0])
        assert {*data, "$\\bad$", "<i>级别</i>"} <= set(seen["labels"])
        assert (seen["injected"], seen["overflow"], seen["requests"]) == (0, 0, 0)
        assert seen["narrowest"] > 280
