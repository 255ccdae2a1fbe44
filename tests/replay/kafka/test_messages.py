from replay.deadletters.reader import read_headers
from tests.support.kafka import MockCluster


def test_unreadable_headers_are_told_apart_from_none():
    with MockCluster() as kafka:
        topic = kafka.new_topic(partitions=1)
        kafka.produce_unreadable_header(topic)
        kafka.produce_many(topic, [{"value": b""}, {"headers": [("a", None), ("a", b"")]}])

        headers = [read_headers(message) for message in kafka.read(topic)]

    assert headers == [None, (), (("a", None), ("a", b""))]
