import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import rel_entr

from driftsim.simulator import DriftsimError, Model, Result, replay, train
from driftsim.simulator.cli import main

CHEAP = ["persistence", "anchor"]


def flags(options):
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


@pytest.fixture(scope="module")
def file(events, tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "mail.csv"
    events.to_csv(path, index=False)
    return str(path)


@pytest.fixture(scope="module")
def result(events, quick, tmp_path_factory):
    return replay(events, tmp_path_factory.mktemp("run"), **quick, save_egos=True)


def test_the_command_a_table_and_a_saved_model_give_the_same_figures(
    result, file, events, quick, tmp_path, capsys
):
    assert main(["run", file, "--out", str(tmp_path / "a"), *flags(quick)]) == 0
    assert "oracle (sees the present)" in capsys.readouterr().out
    assert main(["train", file, "--out", str(tmp_path / "model"), *flags(quick)]) == 0
    later = events[events["time"] >= quick["split"]].sample(frac=1, random_state=0)
    for other in (Result.load(tmp_path / "a"), replay(later, model=tmp_path / "model")):
        pd.testing.assert_frame_equal(other.windows, result.windows, check_exact=True)
        assert other.summary["links"] == result.summary["links"]


def test_another_seed_gives_other_figures_and_another_lineup_the_same(result, events, small_model):
    alone = replay(events, model=small_model, correctors="anchor")
    assert list(alone.correctors.index) == ["none", "anchor", "oracle"]
    assert all(np.array_equal(alone.marginals[name], result.marginals[name]) for name in alone.marginals)
    reseeded = replay(events, model=small_model, correctors="anchor", seed=1)
    assert not np.array_equal(reseeded.marginals["none"], result.marginals["none"])


def test_the_figures_follow_from_the_saved_marginals(result):
    summary, observed = json.loads((result.folder / "summary.json").read_text()), result.marginals["observed"]
    pools = result.windows.query("corrector == 'none'")[["pool"]].to_numpy()
    absolute = {name: np.abs(result.marginals[name] - observed).mean() for name in summary["correctors"]}
    for name, figures in summary["correctors"].items():
        p, q = ((rows * pools + 0.5) / (pools + 1) for rows in (observed, result.marginals[name]))
        squared = ((result.marginals[name] - observed) ** 2).mean()
        share = (absolute["none"] - absolute[name]) / (absolute["none"] - absolute["oracle"])
        expected = (absolute[name], squared, (rel_entr(p, q) + rel_entr(1 - p, 1 - q)).mean(), share, 1)
        keys = ("marginal_error", "squared_error", "kl", "oracle_share", "valid")
        assert [figures[key] for key in keys] == pytest.approx(expected)
        assert figures["bound_ratio"] == pytest.approx(squared / summary["bound"]["variance"])
    assert result.marginals["index"].tolist() == list(range(24, 40))
    assert result.windows.query("window < 33")["bound"].isna().all()


def test_a_busier_target_period_is_called_drift_and_adapting_lowers_the_loss(result):
    assert result.summary["drift"]["detected"]
    assert result.summary["verdict"][0].startswith("The stream changed on 2024-01-25")
    loss = result.correctors["loss"]
    assert loss["tta+anchor"] == loss["tta"] < loss["none"] == loss["anchor"]


def test_saved_ego_networks_hold_real_edges_under_real_ids(result, events):
    day = events[events["time"] == "2024-01-31"]
    real = {frozenset(pair) for pair in zip(day["source"], day["target"], strict=True)}
    egos = result.egos.query("window == 30")
    listed = {
        frozenset(pair) for pair in egos.query("corrector == 'observed'")[["source", "target"]].to_numpy()
    }
    assert {pair for pair in listed if not any("new:" in node for node in pair)} <= real
    spokes = egos.query("corrector == 'anchor' and source == centre")
    pool = result.windows.query("window == 30")["pool"].iloc[0]
    assert len(spokes) == pytest.approx(result.marginals["anchor"][6, 1:5].sum() * pool)


def test_an_earlier_run_is_replaced_only_when_asked(events, small_model, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    replay(events, tmp_path, small_model, correctors=CHEAP, save_pairs=True)
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(DriftsimError, match="--overwrite"):
        replay(events, tmp_path, small_model, correctors=CHEAP)
    with pytest.raises(DriftsimError, match="typo"):
        replay(events, tmp_path, small_model, overwrite=True, covariates=tmp_path / "typo.csv")
    assert before == {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    replay(events, tmp_path, tmp_path, correctors="ewma", overwrite=True)
    assert {path.name for path in tmp_path.iterdir()} == before.keys() - {"pairs.parquet"}
    assert "ewma" in Result.load(tmp_path).correctors.index


def test_without_out_each_run_takes_a_new_folder(file, small_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    small_model.save("model")
    assert [main(["run", file, "--model=model", "--corrector=ewma"]) for _ in range(2)] == [0, 0]
    assert sorted(path.name for path in (tmp_path / "runs").iterdir()) == ["mail", "mail-2"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"split": "2024-01-10"}, "own source period"),
        ({"end": "2024-01-20"}, "no whole window"),
        ({"every": "2d"}, "trained with --every 1d"),
        ({"nodes": 16}, "trained with --nodes 5"),
        ({"corrector": "anchor"}, "did you mean correctors"),
    ],
)
def test_a_model_refuses_what_it_was_not_trained_for(events, small_model, options, cause):
    with pytest.raises(DriftsimError, match=cause):
        replay(events, model=small_model, **options)


def test_a_model_file_is_not_overwritten_and_a_damaged_one_is_named(events, quick, small_model, tmp_path):
    small_model.save(path := tmp_path / "model")
    with pytest.raises(DriftsimError, match="--overwrite"):
        train(events, path, **quick)
    for content in (path.read_bytes()[:5000], b"", b"\x80\x04K\x01."):
        path.write_bytes(content)
        with pytest.raises(DriftsimError, match="not a driftsim model"):
            Model.load(path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nothing.csv"], "no such file"),
        (["FILE", "--columns=source,to,time"], "'to'"),
        (["FILE", "--corrector=ancor"], "unknown corrector"),
        (["FILE", "--every=1y"], "too few snapshots"),
        (["FILE", "--nodes=1000"], "between 2 and 64"),
        (["FILE", "--device=abacus"], "not available"),
        (["FILE", "--model=nothing"], "no such model"),
        (["synthetic:wavy"], "unknown synthetic stream"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(file, arguments, cause, tmp_path, capsys):
    arguments = [file if word == "FILE" else word for word in arguments]
    assert main(["run", *arguments, "--out", str(tmp_path / "out")]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()


def test_covariates_lower_the_floor_and_autos_error(quick, tmp_path):
    rng, days = np.random.default_rng(0), pd.date_range("2024-01-01", periods=70)
    holiday = rng.random(70) < 0.3
    times = days.repeat(np.where(holiday, 8, 80))
    events = pd.DataFrame(
        {"u": rng.integers(40, size=len(times)), "v": rng.integers(40, size=len(times)), "t": times}
    )
    pd.DataFrame({"holiday": True, "date": days[holiday]}).to_csv(tmp_path / "holidays.csv", index=False)
    model = train(events, **quick)
    blind, told = (
        replay(events, model=model, correctors="auto", covariates=c)
        for c in (None, tmp_path / "holidays.csv")
    )
    assert told.summary["bound_without_covariates"] == pytest.approx(
        {k: blind.summary["bound"][k] for k in told.summary["bound_without_covariates"]}
    )
    assert told.summary["bound"]["variance"] < 0.3 * blind.summary["bound"]["variance"]
    assert told.summary["bound"]["high"] < blind.summary["bound"]["low"]
    assert told.correctors.loc["auto", "squared_error"] < 0.3 * blind.correctors.loc["auto", "squared_error"]
    assert not told.correctors.loc["auto", "leak_suspected"]


def test_weekly_enron_meets_the_papers_main_findings(data):
    figures = replay(
        data / "enron.csv.gz", every="1w", correctors=["persistence", "extrapolation"], lemd_steps=1
    ).correctors
    assert figures.loc["oracle", "marginal_error"] <= 0.05 * figures.loc["none", "marginal_error"]
    assert figures.loc["oracle", "joint_error"] <= 0.5 * figures.loc["none", "joint_error"]
    assert figures.loc["extrapolation", "marginal_error"] > figures.loc["persistence", "marginal_error"]
    assert (figures["valid"] == 1).all()
