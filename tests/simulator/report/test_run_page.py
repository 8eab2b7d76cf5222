import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from driftsim.correctors import Corrector
from driftsim.simulator import Result, replay
from driftsim.simulator.cli import parser
from driftsim.simulator.report import write_report

QUICK = {"steps": 20, "hidden": 8, "lemd_steps": 5, "every": "1d"}
MARKUP = '"><img src=x onerror=alert(1)></svg></title>{{7*7}}'


class Breaks(Corrector):
    def predict(self, window):
        if window.index == 36:
            raise ValueError(MARKUP)
        return window.forecast


def growing(days, prefix="n"):
    rng = np.random.default_rng(0)
    rows = [
        (f"{prefix}{u}", f"{prefix}{v}", pd.Timestamp("2024-01-01") + pd.Timedelta(days=day), "ab"[u % 2])
        for day in range(days)
        for u, v in rng.integers(14 + day, size=(25, 2))
    ]
    return pd.DataFrame(rows, columns=["source", "target", "time", "category"])


def page_of(visit, result, folder):
    write_report(result, folder / "page.html")
    return visit(folder / "page.html")


@pytest.fixture(scope="module")
def usual(tmp_path_factory):
    data, out = growing(54), tmp_path_factory.mktemp("run")
    return replay(data, out, split="2024-01-31", nodes=5, correctors=["persistence", "anchor"], **QUICK)


@pytest.fixture(scope="module")
def events_result(events, small_model, tmp_path_factory):
    return replay(events, tmp_path_factory.mktemp("run"), small_model, correctors="ewma(rate=0.5)")


def test_every_run_writes_a_page_that_opens_with_its_verdict(visit, usual):
    page = visit(usual.folder / "report.html")
    assert page.locator("section").first.locator(".answer > p").all_inner_texts() == usual.summary["verdict"]
    assert page.locator("#reproduce pre").inner_text() == usual.summary["command"]


def test_the_page_leads_with_the_change_and_draws_it_at_its_window(visit, events_result):
    page = visit(events_result.folder / "report.html")
    assert page.locator("h1").inner_text() == "The stream changed on 2024-01-25."
    assert page.locator("#verdict .flag text").text_content() == "changed: 2024-01-25"
    assert float(page.locator("#verdict .flag line").get_attribute("x1")[:-1]) == pytest.approx(
        2400 / 39, abs=0.01
    )


def test_the_page_ends_with_lines_that_deploy_what_it_recommends(visit, events_result, monkeypatch):
    python, shell = (
        visit(events_result.folder / "report.html").locator("section").last.locator("pre").all_inner_texts()
    )
    monkeypatch.chdir(events_result.folder)
    exec(python, names := {})
    with names["live"] as live:
        assert live.settings.replay.correctors == ("ewma(rate=0.5)",)
    assert parser().parse_args(shlex.split(shell)[1:]).correctors == ["ewma(rate=0.5)"]
    assert shlex.split(shell)[:6] == [
        "driftsim",
        "serve",
        "model.npz",
        "--events",
        "--corrector",
        "ewma(rate=0.5)",
    ]


def test_alarms_are_drawn_at_their_windows(visit, usual, tmp_path):
    page = page_of(visit, replace(usual, summary=usual.summary | {"alarms": [30, 53]}), tmp_path)
    flags = page.locator("#cost figure").first.locator(".flag")
    assert flags.locator("title").all_text_contents() == ["alarm: 2024-01-31", "alarm: 2024-02-23"]
    assert [line.get_attribute("x1") for line in flags.locator("line").all()] == ["0.0%", "100.0%"]


def test_the_real_and_the_generated_snapshot_show_their_edges(visit, usual):
    pictures = visit(usual.folder / "report.html").locator(".snapshot").all()
    drawn = [
        sum(path.get_attribute("d").count("L") for path in own.locator("path").all()) for own in pictures
    ]
    real = usual.windows.set_index("window")["edges"][usual.summary["graphs"]["window"]].iloc[0]
    assert drawn == [real, usual.summary["graphs"]["generated"]["edges"]]


def test_a_run_of_format_1_is_drawn_with_the_verdict_that_it_gave(visit, tmp_path):
    result = Result.load(Path(__file__).parents[2] / "stored" / "format-1")
    assert (
        page_of(visit, result, tmp_path).locator(".answer > p").all_inner_texts() == result.summary["verdict"]
    )
    assert "no test for change" in (tmp_path / "page.html").read_text()
    assert "AUC random" in str(result)


def test_correctors_are_ranked_by_squared_error_with_the_oracle_apart_and_marked(visit, usual):
    page = visit(usual.folder / "report.html")
    means = usual.windows.groupby("corrector")["squared_error"].mean().drop("oracle").sort_values()
    assert page.locator("#ranking tbody bdi").all_inner_texts() == [*means.index, "oracle"]
    shown = page.locator("label, tbody th, .egos th").all_inner_texts()
    assert ["sees the present" in text for text in shown if "oracle" in text] == [True] * 4


def test_a_line_ends_at_its_mean_as_read_off_the_axis(visit, usual):
    figure = visit(usual.folder / "report.html").locator("#bound figure").first
    top = float(figure.locator("text[x='-8']").last.text_content())
    means = usual.windows.groupby("corrector")["squared_error"].mean()
    for name, value in {**means.drop("oracle"), "estimated": usual.summary["bound"]["variance"]}.items():
        end = figure.locator(f"[data-series^={name}] polyline").get_attribute("points").split(",")[-1]
        assert top * (1 - float(end) / 100) == pytest.approx(value, abs=top / 1000)


def test_a_corrector_keeps_its_colour_and_its_key_hides_it(visit, usual, tmp_path):
    best = "anchor"
    ranked = usual.summary | {"ranking": {"best": best, "tied": [], "recommended": best}}
    page = page_of(visit, replace(usual, summary=ranked), tmp_path)
    marks = page.locator(f"[data-series={best}], #ranking tr:has-text('{best}') .dot")
    colours = marks.evaluate_all("marks => marks.map(mark => getComputedStyle(mark).color)")
    assert len(colours) == 4
    assert len(set(colours)) == 1
    page.locator("#bound label", has_text=best).first.click()
    assert [line.is_visible() for line in page.locator(f"#bound [data-series={best}]").all()] == [False, True]


def test_the_map_marks_the_slots_that_moved_towards_one_half(visit, usual, tmp_path):
    source, target = np.full((2, 15), 0.2)
    source[:4], target[:4] = [0.9, 0.9, 0.1, 0.0], [0.6, 0.95, 0.05, 0.3]
    target[14], source[4:14], target[4:14] = 0.7, 0.25, 0.25
    moved = replace(
        usual,
        summary=usual.summary | {"source_marginal": source.tolist()},
        marginals={"observed": np.tile(target, (24, 1))},
    )
    marked = page_of(visit, moved, tmp_path).locator(".map g:has(circle) title").all_text_contents()
    assert marked == ["centre: 0.9 to 0.6", "node 3: 0 to 0.3", "edge 3-4: 0.2 to 0.7"]


def test_ego_networks_show_the_edges_of_their_tokens(visit, usual):
    drawn = visit(usual.folder / "report.html").locator(".egos td:nth-child(2) path").all()
    edges = [sum(slot >= 5 for slot in slots) for slots in usual.summary["examples"]["slots"]["observed"]]
    assert [path.get_attribute("d").count("L") for path in drawn] == edges


def test_markup_in_names_stays_text_in_a_run_with_every_option(visit, tmp_path):
    data, file = growing(50, MARKUP + "w" * 300), tmp_path / "<b>x&amp;.csv"
    data.to_csv(file, index=False)
    ids = pd.unique(data[["source", "target"]].to_numpy().ravel())
    pd.DataFrame({"node": ids, "class": np.arange(len(ids)) % 2}).to_csv(tmp_path / "labels.csv", index=False)
    result = replay(
        file,
        split="2024-01-31",
        nodes=2,
        correctors={"a" + MARKUP: "anchor", "b" * 200: "persistence", "breaks": Breaks},
        labels=tmp_path / "labels.csv",
        hold_out="b",
        report_ids=True,
        covariates=pd.DataFrame({"time": data["time"].unique(), "day": np.arange(50) % 7}),
        **QUICK,
    )
    page = page_of(visit, result, tmp_path)
    assert page.locator("img, script, header b").count() == 0
    assert page.title().startswith(file.name)
    assert page.locator(".egos tbody th").first.inner_text().startswith(MARKUP[:20])
    assert MARKUP in page.locator("#ranking tr", has_text="failed").inner_text()
    assert page.locator("#predictors h3").all_inner_texts() == ["Links", "Held-out links", "Node classes"]


def test_one_window_of_the_largest_tokens_has_a_page_without_a_bound(visit, tmp_path):
    page = page_of(
        visit, replay(growing(9), split="2024-01-09", nodes=64, correctors="none", **QUICK), tmp_path
    )
    assert "too few windows to estimate" in page.locator("#bound").inner_text()
    assert page.locator("polygon").count() == 0
    assert page.locator(".map g").count() == 64 * 65 // 2


def test_a_run_with_nothing_to_score_says_so(visit, tmp_path):
    late = pd.DataFrame({"source": ["x"], "target": ["y"], "time": [pd.Timestamp("2024-03-01")]})
    result = replay(
        pd.concat([growing(9), late]),
        split="2024-02-20",
        keep_strays=True,
        nodes=3,
        correctors="none",
        **QUICK,
    )
    page = page_of(visit, result, tmp_path)
    assert "The generator was not scored" in page.locator("#verdict").inner_text()
    assert "Links cannot be scored" in page.locator("#predictors").inner_text()


def test_the_page_stays_small_for_tens_of_thousands_of_windows(visit, usual, tmp_path):
    def repeated(table):
        longer = table.iloc[np.tile(np.arange(len(table)), 1250)]
        return longer.assign(window=longer["window"] + np.repeat(24 * np.arange(1250), len(table)))

    long = replace(usual, windows=repeated(usual.windows), predictions=repeated(usual.predictions))
    assert "the mean of 188 windows" in page_of(visit, long, tmp_path).locator("#cost").inner_text()
    assert (tmp_path / "page.html").stat().st_size < 200_000
