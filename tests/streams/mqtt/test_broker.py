import pytest

from driftsim.streams.errors import DriftsimError
from driftsim.streams.mqtt.broker import Broker
from driftsim.streams.mqtt.settings import PASSWORD_VARIABLE, BrokerSettings


def test_a_password_in_the_url_is_used_and_never_shown():
    settings = BrokerSettings("mqtts://me:s3cr%40t@[::1]")
    broker = Broker.of(settings)
    assert (broker.username, broker.password, str(broker)) == ("me", "s3cr@t", "mqtts://[::1]:8883")
    assert "s3cr" not in repr(broker) + repr(settings)


def test_a_password_file_comes_before_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, "from the environment")
    (tmp_path / "secret").write_text("from a file\n")
    assert Broker.of(BrokerSettings(username="me")).password == "from the environment"
    assert (
        Broker.of(BrokerSettings(username="me", password_file=tmp_path / "secret")).password == "from a file"
    )


@pytest.mark.parametrize(
    "url",
    [
        "me:s3cret@127.0.0.1",
        "http://me:s3cret@127.0.0.1:1",
        "mqtt://me:s3cret",
        "mqtt://s3cret:1/x@127.0.0.1",
    ],
)
def test_a_bad_url_is_refused_without_repeating_it(url):
    with pytest.raises(DriftsimError, match="must look like") as caught:
        Broker.of(BrokerSettings(url))
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize("topic", ["", "a/#", "a/+/b", "$SYS/x", "a\0b"])
def test_a_topic_with_a_wildcard_or_a_reserved_name_is_refused(topic):
    with pytest.raises(DriftsimError, match="--topic"):
        BrokerSettings(topic=topic)


@pytest.mark.parametrize(("scheme", "said"), [("mqtt", "mqtts://"), ("mqtts", "cannot use --ca-file")])
def test_certificates_are_never_ignored(scheme, said, tmp_path):
    with pytest.raises(DriftsimError, match=said):
        Broker.of(BrokerSettings(f"{scheme}://127.0.0.1", ca_file=str(tmp_path / "missing.pem")))
