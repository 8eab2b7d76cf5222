import json
import re
import signal
import socket
import subprocess
import time
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
from prometheus_client.parser import text_string_to_metric_families

from driftsim.simulator import DriftsimError, replay
from driftsim.simulator.cli import main
from driftsim.simulator.metrics.catalogue import HELP

DEPLOY = files("driftsim.deploy")
PANELS = json.loads((DEPLOY / "grafana/dashboards/driftsim.json").read_text())["panels"]
ERRORS = ("marginal_error", "squared_error", "kl", "joint_error")
DAY, START = 86_400, 1_704_067_200


def get(port, path):
    try:
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}{path}", timeout=30) as response:
            return response.read().decode()
    except OSError:
        return ""


def scrape(port):
    families = text_string_to_metric_families(get(port, "/metrics"))
    return {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}


class Prometheus:
    def __init__(self, port):
        self.port = port

    def ask(self, path, **parameters):
        answer = get(self.port, f"/api/v1/{path}?{urlencode(parameters)}")
        assert answer, f"Prometheus refused {parameters}"
        return json.loads(answer)["data"]["result"]

    def values(self, query, label="corrector", **when):
        return {
            row["metric"].get(label): float(row["value"][1]) for row in self.ask("query", query=query, **when)
        }

    def panels(self, start, end, step):
        """Each query as Grafana would send it: by title and legend, the last value of each series."""
        variables = {"job": ".+", "instance": ".+", "__range": f"{int(end - start) + 1}s"}
        variables["__rate_interval"] = f"{int(step * 4000)}ms"
        shown = {}
        for panel in PANELS:
            for target in panel.get("targets", ()):
                query = re.sub(r"\$(\w+)", lambda match: variables[match[1]], target["expr"])
                if target["instant"]:
                    rows = self.ask("query", query=query, time=end)
                else:
                    rows = self.ask("query_range", query=query, start=start, end=end, step=step)
                label = "".join(re.findall(r"{{(\w+)}}", target["legendFormat"]))
                shown[panel["title"], target["legendFormat"]] = {
                    row["metric"][label] if label else "": [
                        float(v) for _, v in row.get("values") or [row["value"]]
                    ]
                    for row in rows
                }
        return shown


@pytest.fixture
def prometheus(program, free_port, until, tmp_path):
    binary = program("prometheus")

    @contextmanager
    def start(target=None):
        """With the shipped configuration, except that it scrapes this port, and faster."""
        config = (
            (DEPLOY / "prometheus/local.yml")
            .read_text()
            .replace("alerts.yml", str(DEPLOY / "prometheus/alerts.yml"))
        )
        config = config.replace("9464", str(target)).replace(" 2s", " 200ms") if target else ""
        (tmp_path / "prometheus.yml").write_text(config)
        port = free_port()
        flags = [f"--web.listen-address=127.0.0.1:{port}", "--storage.tsdb.retention.time=100y"]
        # Debian's build defaults to the system's own configuration and data.
        flags += [f"--config.file={tmp_path / 'prometheus.yml'}", f"--storage.tsdb.path={tmp_path / 'data'}"]
        with subprocess.Popen([binary, *flags], cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
            try:
                until(lambda: get(port, "/-/ready"))
                yield Prometheus(port)
            finally:
                process.kill()

    return start


def check_figures(shown, summary):
    """What the dashboard ends on must be what the run folder says."""
    last = {key: {name: values[-1] for name, values in series.items()} for key, series in shown.items()}
    correctors, best = summary["correctors"], summary["ranking"]["best"]
    for title, figure in {
        "Squared error against the bound": "squared_error",
        "Oracle share": "oracle_share",
        "Error over bound": "bound_ratio",
        "Foresight": "foresight",
    }.items():
        assert last[title, "{{corrector}}"] == pytest.approx({n: f[figure] for n, f in correctors.items()})
    assert last["Brier score", "{{corrector}}"] == pytest.approx(
        {n: f["brier"] for n, f in correctors.items()}
    )
    lemd, link_best = summary["links"]["lemd"]["correctors"], summary["link_ranking"]["best"]
    for title, figure in {
        "LEMD's log loss": "log_loss",
        "LEMD's error in the count of links": "count_error",
        "LEMD's error over its bound": "bound_ratio",
    }.items():
        assert last[title, "{{corrector}}"] == pytest.approx({n: f[figure] for n, f in lemd.items()})
    assert last["Which link corrector leads?", "{{corrector}}, cutting error by"] == pytest.approx(
        {link_best: 1 - lemd[link_best]["log_loss"] / lemd["none"]["log_loss"]}
    )
    none = correctors["none"]["squared_error"]
    assert summary["change"]["status"] == "changed"
    expected = {
        "bound (estimate)": summary["bound"]["variance"],
        "bound, low": summary["bound"]["low"],
        "bound, high": summary["bound"]["high"],
        "change": 2,
        "change began": 1000 * (START + summary["change"]["at"] * DAY),
        "leak": 0,
        "Error it could remove, about": max(0, 1 - summary["bound"]["variance"] / none),
        "alarms": len(summary["alarms"]),
        "squared trend": summary["increments"]["mean_squared"],
        "autocorrelation": summary["increments"]["autocorrelation"],
        "latest window ends": 1000 * (START + 60 * DAY),
        "so far": 40,
    }
    assert {legend: v[""] for (_, legend), v in last.items() if legend in expected} == pytest.approx(expected)
    leader = last["Which corrector leads?", "{{corrector}}, cutting error by"]
    assert leader == pytest.approx({best: 1 - correctors[best]["squared_error"] / none})


def check_totals(server, result, **when):
    for figure in ERRORS:
        totals = server.values(f"driftsim_corrector_{figure}_total", **when)
        assert totals == pytest.approx(result.windows.groupby("corrector")[figure].sum().to_dict())
    query = 'driftsim_link_auc_total{negatives="historical"} / driftsim_link_windows_total'
    assert server.values(query, "predictor", **when) == pytest.approx(
        result.links["auc_historical"].to_dict()
    )
    recent = result.predictions.dropna(subset="auc_random").groupby("predictor").tail(10)
    recent = recent.groupby("predictor")["auc_random"].mean().to_dict()
    assert server.values(
        'driftsim_link_recent_auc{negatives="random"}', "predictor", **when
    ) == pytest.approx(recent)


def test_every_panel_fills_from_a_replay_that_outruns_the_scraper(
    mosquitto, prometheus, program, serve, publish, case, free_port, until, tmp_path
):
    broker, port = mosquitto(), free_port()
    consumer = serve(broker, "--metrics-port", port, "--linger", 600)
    with prometheus(port) as server:
        consumer.says("Listening")
        before = scrape(port)
        assert before["driftsim_corrector_squared_error_total", "auto"] == 0
        assert before["driftsim_link_corrector_loss_total", "auto", "lemd"] == 0
        assert before["driftsim_link_auc_total", "lemd", "links", "random"] == 0
        assert not [name for name, *_ in before if "bound" in name or "oracle_share" in name]
        until(lambda: server.values("driftsim_broker_connected == 1"))
        began = time.time()
        publish(broker).ends()
        consumer.says("Serving metrics for another")
        assert "Written to" in consumer.output
        until(lambda: server.values("driftsim_finished == 1"))
        result = case.check(tmp_path / "run")
        check_totals(server, result)
        shown = server.panels(began, began + 0.2 * ((time.time() - began) // 0.2 + 1), 0.2)
    assert [key for key, series in shown.items() if not series] == [("Not scored", "{{reason}} messages")]
    check_figures(shown, result.summary)

    text = get(port, "/metrics")
    subprocess.run([program("promtool"), "check", "metrics"], input=text, text=True, check=True)
    served = {name.removeprefix("driftsim_") for name, *_ in scrape(port)}
    assert HELP.keys() - served == {"node_windows_total", "node_accuracy_total"}
    assert set(re.findall(r"driftsim_(\w+)", (DEPLOY / "prometheus/alerts.yml").read_text())) <= served
    consumer.signal(signal.SIGTERM)
    consumer.ends()


def test_a_backfilled_run_fills_the_panels_on_its_own_time_axis(prometheus, program, case, tmp_path, capsys):
    result = case.replay(out=tmp_path / 'a "quoted" run')
    assert main(["backfill", str(result.folder)]) == 0
    assert main(["backfill", str(result.folder)]) == 2
    command = capsys.readouterr().out.splitlines()[-1].split()[1:5]
    load = [program("promtool"), *command, result.folder / "metrics.om", tmp_path / "data"]
    subprocess.run(load, check=True, capture_output=True)
    with prometheus() as server:
        check_totals(server, result, time=START + 60 * DAY)
        assert list(server.values("driftsim_finished", "instance", time=START + 60 * DAY)) == [
            'a "quoted" run'
        ]
        shown = server.panels(START + 4000, START + 70 * DAY, DAY / 8)
    assert {title for (title, _), series in shown.items() if series} == {title for title, _ in shown}
    check_figures(shown, result.summary)
    # Each window is in four steps' range. Prometheus bends a rate while its counter is close to 0.
    own = result.windows.query("corrector == 'auto'")["squared_error"].tolist()
    assert shown["Squared error, lately", "{{corrector}}"]["auto"][::4][-10:] == pytest.approx(own[-10:])


def test_a_run_without_dates_is_backfilled_a_window_a_minute(case, tmp_path, capsys):
    steps = case.events.assign(time=case.events["time"].dt.day_of_year)
    replay(steps, tmp_path, nodes=4, steps=2, lemd_steps=1, every=1, correctors=["anchor"])
    assert main(["backfill", str(tmp_path)]) == 0
    assert "stands for a minute" in capsys.readouterr().out
    lines = (tmp_path / "metrics.om").read_text().splitlines()
    times = [float(line.split()[-1]) for line in lines if line.startswith("driftsim_window_index")]
    assert times[1] - times[0] == 60 and times[-1] <= time.time()


def test_counters_do_not_show_while_a_resumed_run_catches_up(driftsim, case, free_port, until, tmp_path):
    port, key = free_port(), ("driftsim_windows_total",)
    with case.held(30):
        where = ("--out", tmp_path / "run", "--metrics-port", port)
        run = driftsim("run", case.data, "--model", case.model, *where, *case.options)
        until(lambda: scrape(port).get(key) == 10)
        run.kill()
        run.start()
        # It is held in the last window that its journal has.
        until(lambda: scrape(port) and case.written(tmp_path / "run") == 10)
        assert scrape(port) == {("driftsim_finished",): 0}
    assert until(lambda: scrape(port).get(key)) > 10
    run.ends()


def test_a_finished_run_waits_for_its_last_scrape(driftsim, case, free_port, until, tmp_path):
    port = free_port()
    run = driftsim(
        "run",
        case.data,
        "--model",
        case.model,
        "--out",
        tmp_path / "run",
        "--metrics-port",
        port,
        *case.options,
    )
    run.says("Written to")
    last = until(lambda: (now := scrape(port)).get(("driftsim_finished",)) and now)
    assert last["driftsim_windows_total",] == 40
    assert last["driftsim_bound_variance",] == case.expected.summary["bound"]["variance"]
    run.ends()


def test_a_taken_port_is_refused_before_training(case, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(DriftsimError, match="cannot serve metrics"),
    ):
        replay(case.data, tmp_path / "run", metrics_port=taken.getsockname()[1])
    assert not (tmp_path / "run").exists()


def test_every_metric_is_in_the_manual():
    manual = (Path(__file__).parents[3] / "docs" / "monitoring.md").read_text()
    assert [name for name in HELP if f"`{name}`" not in manual] == []
