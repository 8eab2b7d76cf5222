from driftsim.correctors.runtime.predictors import RunningPredictor
from driftsim.simulator.live import watchdog


def test_a_call_that_does_not_return_is_named_with_its_line_and_has_a_gauge(monkeypatch, capsys, until):
    monkeypatch.setattr(watchdog, "SLOW", 0.1)
    monkeypatch.setattr(watchdog, "LOOK_EVERY", 0.01)
    seen = []

    class Slow:
        def fit(self, snapshots):
            seen.extend([until(lambda: capsys.readouterr().err), *dog.readings().values()])

    with watchdog.watchdog() as dog:
        RunningPredictor(Slow()).fit([])
        until(lambda: not any(dog.readings().values()))
    line = Slow.fit.__code__.co_firstlineno + 1
    assert seen[0].startswith(f"Slow.fit (test_watchdog.py, line {line}) has not returned")
    assert seen[1] >= 0.1
