import pytest
from confluent_kafka import Consumer

from replay.kafka.config import KafkaConnection, KafkaTarget
from replay.transport.exceptions import InvalidSettingError
from tests.support.target import refusing_url

LOGIN = {"sasl_username": "errata", "sasl_password": "hidden"}


def connection(**settings):
    return KafkaConnection(**{"bootstrap_servers": "127.0.0.1:9092", **settings})


@pytest.mark.parametrize(
    ("settings", "protocol"),
    [
        ({}, "PLAINTEXT"),
        (LOGIN, "SASL_SSL"),
        ({"ssl_ca_pem": "pem"}, "SSL"),
        ({**LOGIN, "security_protocol": "sasl_plaintext"}, "SASL_PLAINTEXT"),
    ],
)
def test_a_password_travels_in_clear_only_when_asked_to(settings, protocol):
    assert connection(**settings).client_config()["security.protocol"] == protocol
    assert "hidden" not in repr(connection(**settings))


def test_the_client_accepts_the_consumer_settings():
    with refusing_url() as url:
        servers = url.removeprefix("http://")
        config = connection(bootstrap_servers=servers, sasl_mechanism="scram-sha-512", **LOGIN)
        config = config.consumer_config("errata")
        Consumer({**config, "log_level": 0}).close()

    assert (config["enable.auto.offset.store"], config["auto.offset.reset"]) == (False, "earliest")


@pytest.mark.parametrize(
    ("settings", "field"),
    [
        *[({"bootstrap_servers": text}, "bootstrap_servers") for text in ("", "a:b", "http://a", None)],
        ({"security_protocol": "TLS"}, "security_protocol"),
        ({"security_protocol": "PLAINTEXT", "ssl_ca_pem": "pem"}, "security_protocol"),
        ({"security_protocol": "SASL_SSL"}, "sasl_username"),
        ({"security_protocol": "SSL", **LOGIN}, "sasl_username"),
        ({"sasl_password": "alone"}, "sasl_username"),
        ({**LOGIN, "sasl_password": "\ud800"}, "sasl_password"),
        ({**LOGIN, "sasl_mechanism": "GSSAPI"}, "sasl_mechanism"),
        ({"ssl_certificate_pem": "pem"}, "ssl_key_pem"),
    ],
)
def test_a_connection_that_cannot_work_names_the_setting(settings, field):
    with pytest.raises(InvalidSettingError) as error:
        connection(**settings)

    assert error.value.field == field


@pytest.mark.parametrize(
    ("field", "value"), [("allowed_topics", ("a, b",)), ("partitioner", "crc"), ("timeout_seconds", 0)]
)
def test_a_target_that_cannot_work_names_the_setting(field, value):
    with pytest.raises(InvalidSettingError) as error:
        KafkaTarget(**{"connection": connection(), "allowed_topics": (), field: value})

    assert error.value.field == field
