import json
import random
import signal
import socket
import subprocess
import sys
import time

from driftsim.simulator import Result
from driftsim.streams.mqtt.sources import WindowSource

FIRST = 20  # The model's source period is the first twenty days.
AHEAD = WindowSource.ahead
END = '{"format": 1, "end": true}'


def days(case):
    """What a script would send: each whole day that has mail, by date, with repeats and self-loops."""
    groups = case.events.groupby(case.events["time"].dt.strftime("%Y-%m-%d"))
    messages = [
        {"format": 1, "every": "1d", "start": day, "edges": rows[["source", "target"]].to_numpy().tolist()}
        for day, rows in groups
    ]
    return messages[FIRST:-1]


def rejected(result):
    return {reason: count for reason, count in result.summary["transport"]["rejected"].items() if count}


def test_either_side_may_start_first_and_the_figures_are_those_in_process(
    mosquitto, serve, publish, case, tmp_path
):
    broker = mosquitto()
    consumer = serve(broker)
    consumer.says("Listening")
    publish(broker, "--every", "1d", "--split", "2024-01-21").ends()
    assert str(case.expected) in consumer.ends()
    assert rejected(case.check(tmp_path / "run")) == {}
    assert not (tmp_path / "run" / "journal.sqlite").exists()

    # On the same topic, so that whatever the first run left on the broker is in the way.
    publisher = publish(broker, "--events")
    publisher.says("Waiting for")
    serve(broker, "--events", "--fail-if", "windows>10", out="again").ends(3)
    assert "has taken all" in publisher.ends()
    case.check(tmp_path / "again")


def test_a_later_split_is_warmed_up_to_and_survives_a_kill(mosquitto, serve, publish, case, until, tmp_path):
    broker = mosquitto()
    with case.held():
        consumer, publisher = (
            serve(broker, "--checkpoint-every", 0),
            publish(broker, "--split", "2024-01-27", "--pace", 0.02),
        )
        until(lambda: case.written(tmp_path / "run") >= 3)
        consumer.kill()
    consumer.start()
    publisher.ends()
    consumer.ends()
    assert case.check(tmp_path / "run", case.replay(split="2024-01-27")).windows["window"].min() == 26


def test_the_publisher_learns_sides_and_hold_out_from_the_consumer_and_a_limit_from_the_broker(
    mosquitto, serve, publish, bipartite_case, tmp_path
):
    broker = mosquitto("max_packet_size 600")
    consumer = serve(broker, model=bipartite_case.model)
    assert "Lost the broker" not in publish(broker).ends() + consumer.ends()
    assert bipartite_case.check(tmp_path / "run").summary["held_out_links"]["lemd"]["windows"]


def test_snapshots_over_a_limit_that_the_broker_does_not_state_arrive(
    mosquitto, serve, publish, case, tmp_path
):
    broker = mosquitto("message_size_limit 600")
    consumer = serve(broker)
    assert "Trying parts" in publish(broker).ends()
    consumer.ends()
    case.check(tmp_path / "run")


def test_a_script_feeds_it_through_bad_messages_gaps_and_a_restart(mosquitto, serve, case, until, tmp_path):
    broker, good = mosquitto(), days(case)
    broker.client("mosquitto_pub", "-t", "mail", "-r", "-m", json.dumps(good[0] | {"edges": [["x", "y"]]}))
    consumer = serve(broker)
    consumer.says("Listening on mail for window 20, which starts at 2024-01-21")
    bad = {
        "malformed": "{",
        "oversized": "x" * 9_000_000,
        "other_run": good[1] | {"run": "theirs"},
        "other_timeline": good[1] | {"every": "1w"},
        "source_period": good[1] | {"start": "2024-01-20"},
        "duplicate": good[0] | {"edges": good[0]["edges"][::-2]},
        "late": good[0] | {"edges": [*good[0]["edges"], ["x", "y"]]},
        "gap": good[2],
    }
    broker.send(good[0], *bad.values(), good[1], *good[3:17])
    consumer.says('send 46 again with "empty_before": 10')
    consumer.signal(signal.SIGTERM)
    assert all(f", {reason} (1 so far)" in consumer.ends() for reason in (*bad, "retained"))
    assert "wait in the journal: 1, from 46" in consumer.output
    stopped = Result.load(tmp_path / "run")
    assert (stopped.summary["windows"], stopped.summary["transport"]["ended"]) == (16, False)
    assert rejected(stopped) == dict.fromkeys(bad, 1) | {"retained": 1, "gap": 2}
    assert (broker.cursor()["window"], broker.cursor()["start"]) == (36, "2024-02-06")

    # The broker keeps these for the consumer's session.
    broker.send(good[0], bad["late"], good[16] | {"empty_before": 10}, *good[17:], END)
    consumer.start()
    consumer.ends()
    counts = rejected(case.check(tmp_path / "run", case.bare))
    assert counts == rejected(stopped) | {"duplicate": 2, "late": 2, "retained": 2}


def test_max_gap_takes_silent_days_as_empty_and_a_mistyped_date_does_not_hold_up_the_end(
    mosquitto, serve, case, tmp_path
):
    broker = mosquitto()
    consumer = serve(broker, "--max-gap", 10)
    consumer.says("Listening")
    broker.send(days(case)[0] | {"start": "2042-01-21"}, *days(case), END)
    assert "takes 10 as empty, from window 36 (2024-02-06)" in consumer.ends()
    assert "(2042-01-21). Unless that date is wrong" in consumer.output
    assert case.check(tmp_path / "run", case.bare).summary["transport"]["ended"]


def test_a_plain_script_s_windows_outlast_kills_and_a_full_disk(mosquitto, serve, case, until, tmp_path):
    broker, windows, rng = mosquitto(), days(case), random.Random(0)
    windows[16]["empty_before"] = 10
    halves = [w | {"part": n, "parts": 2, "edges": w["edges"][n::2]} for w in windows for n in (0, 1)]
    # Out of order, so that each kill finds parts and windows that wait for others.
    halves = sorted(halves, key=lambda half: halves.index(half) + rng.uniform(0, 6))
    consumer = serve(broker, "--checkpoint-every", 0.1)
    for start in (1, 2, 3):
        consumer.says("Listening", start)
        broker.send(*halves[15 * start - 15 : 15 * start])
        time.sleep(rng.uniform(0, 0.15))
        consumer.kill()
        consumer.start()
    consumer.says("Listening", 4)
    consumer.fill_disk()
    broker.send(*halves[45:], END)
    last = consumer.ends(2).splitlines()[-1]
    assert last.startswith("driftsim: cannot write") and "Nothing is lost" in last
    consumer.start()
    consumer.ends()
    assert set(rejected(case.check(tmp_path / "run", case.bare))) == {"gap"}


def test_ctrl_c_before_any_window_still_writes_a_summary(mosquitto, serve, tmp_path):
    consumer = serve(mosquitto())
    consumer.says("Listening")
    consumer.signal(signal.SIGINT)
    assert "Stopped before window 20" in consumer.ends()
    assert Result.load(tmp_path / "run").summary["windows"] == 0


def test_a_stream_kept_open_takes_no_other_data_and_a_script_can_end_it(
    mosquitto, serve, publish, case, until, tmp_path
):
    broker, other = mosquitto(), tmp_path / "other.csv"
    case.events[1:].to_csv(other, index=False)
    consumer = serve(broker)
    assert "trained with --every 1d" in publish(broker, "--every", "1w").ends(2)
    assert "its own source period" in publish(broker, "--split", "2024-01-10").ends(2)
    publish(broker, "--keep-open", "--run-id", "mine").ends()
    assert "another stream" in publish(broker, data=other).ends(2)
    broker.send({"format": 1, "run": "mine", "end": True})
    until(lambda: broker.cursor()["done"])

    # This publisher comes too late for the run, as one that was killed at its very end would.
    consumer.kill()
    assert "already scored" in publish(broker, "--run-id", "mine").ends()
    case.check(tmp_path / "run")


def test_a_corrector_that_hangs_holds_the_publisher_back_is_named_and_yields_to_sigterm(
    mosquitto, serve, publish, case, until, tmp_path
):
    rows = (f"a,b,{1_705_795_200 + day * 86_400}\n" for day in range(3000))
    (tmp_path / "long.csv").write_text("source,target,time\n" + "".join(rows))
    broker = mosquitto()
    with case.held(FIRST):
        consumer = serve(broker)
        consumer.says("Listening")
        publish(broker, data=tmp_path / "long.csv")
        until(lambda: broker.cursor()["window"] >= FIRST + AHEAD)
        consumer.signal(signal.SIGTERM)
        later = broker.cursor(3)
        assert "since Gate.predict (gate.py, line " in consumer.ends(1)
    assert (later["scored"], later["window"], later["messages"]) == (FIRST, FIRST + AHEAD, AHEAD)


def test_tls_and_a_password_work_and_the_password_is_written_nowhere(
    mosquitto, program, serve, publish, case, tmp_path
):
    secret, certificate, key = "k3pt-qu1et", tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker -days 2"
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *request.split(), *files], check=True, capture_output=True)
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", tmp_path / "users", "me", secret], check=True)
    (tmp_path / "secret").write_text(secret)
    tls = [f"certfile {certificate}", f"keyfile {key}", f"cafile {certificate}", "require_certificate true"]
    broker = mosquitto(*tls, f"password_file {tmp_path / 'users'}", "allow_anonymous false")
    trust = ("--ca-file", certificate, "--cert-file", certificate, "--key-file", key)

    broker.url = f"mqtts://me:not-{secret}@127.0.0.1:{broker.port}"
    assert "CERTIFICATE_VERIFY_FAILED" in publish(broker).ends(2)
    assert "cannot log in" in publish(broker, *trust).ends(2)
    publisher = publish(broker, *trust, "--username", "me", "--password-file", tmp_path / "secret")
    broker.url = f"mqtts://me:{secret}@127.0.0.1:{broker.port}"
    serve(broker, *trust).ends()
    publisher.ends()
    case.check(tmp_path / "run")
    for file in (*tmp_path.glob("*.log"), *(tmp_path / "run").iterdir()):
        assert secret.encode() not in file.read_bytes()


def test_an_unreachable_broker_is_said_before_any_waiting(driftsim, case, tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        url = f"mqtt://127.0.0.1:{reserved.getsockname()[1]}"
        patient = driftsim("publish", case.data, "--broker", url, "--connect-timeout", 600)
        patient.says(f"Cannot reach the broker at {url}")
        hasty = driftsim(
            "serve", case.model, "--broker", url, "--out", tmp_path / "run", "--connect-timeout", 0
        )
        assert hasty.ends(2).startswith(f"driftsim: cannot reach the broker at {url}")
        assert patient.alive and not (tmp_path / "run").exists()
        patient.kill()


def test_publishing_does_not_load_torch():
    code = "import sys, driftsim.simulator.live.publish; exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
