"""Kafka for tests: the broker in ERRATA_TEST_KAFKA, or else librdkafka's mock cluster on loopback.

    with kafka_cluster() as kafka:
        topic = kafka.new_topic("orders-dlq")
        kafka.produce(topic, b"value", key=b"k", headers=[("X-Original-Topic", b"orders")])
        ...any process may connect to kafka.bootstrap_servers...
        [message] = kafka.read(topic)

The mock keeps only the last 5 MB or so of each partition.
"""

import ctypes
import os
import socket
import struct
import time
import uuid
from contextlib import contextmanager

from confluent_kafka import Consumer, Producer, TopicPartition, cimpl
from confluent_kafka.admin import AdminClient, NewTopic

_PRODUCE_REQUEST = 0
_WAIT_SECONDS = 30


def kafka_cluster():
    servers = os.environ.get("ERRATA_TEST_KAFKA")
    return Cluster(servers) if servers else MockCluster()


class Cluster:
    def __init__(self, bootstrap_servers):
        self.bootstrap_servers = bootstrap_servers
        self._config = {"bootstrap.servers": bootstrap_servers, "log_level": 2}
        self._producer = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._producer = None

    def new_topic(self, prefix="topic", partitions=4):
        """The name is unique, so that runs on a real broker do not see each other's records."""
        name = f"{prefix}-{uuid.uuid4().hex[:8]}"
        self._create_topic(name, partitions)
        return name

    def produce(self, topic, value, **fields):
        self.produce_many(topic, [{"value": value, **fields}])

    def produce_many(self, topic, records):
        """Each record is the keyword arguments of Producer.produce. Returns once all are acknowledged."""
        if self._producer is None:
            self._producer = Producer({**self._config, "partitioner": "murmur2_random"})
        errors = []
        for record in records:
            self._producer.produce(topic, on_delivery=lambda error, _: errors.append(error), **record)
        assert self._producer.flush(_WAIT_SECONDS) == 0
        assert not any(errors), errors

    def read(self, topic):
        """All that the topic holds now, by partition and then offset."""
        with self._consumer("reader") as consumer:
            partitions = self._partitions(consumer, topic)
            marks = [consumer.get_watermark_offsets(each, _WAIT_SECONDS) for each in partitions]
            consumer.assign(
                [
                    TopicPartition(topic, p.partition, low)
                    for p, (low, _) in zip(partitions, marks, strict=True)
                ]
            )
            count, messages = sum(high - low for low, high in marks), []
            deadline = time.monotonic() + _WAIT_SECONDS
            while len(messages) < count:
                assert time.monotonic() < deadline, f"read {len(messages)} of {count} records"
                messages += [m for m in consumer.consume(count - len(messages), 0.1) if m.error() is None]
        return sorted(messages, key=lambda message: (message.partition(), message.offset()))

    def committed(self, group_id, topic):
        """The sum of the group's committed offsets: how many records it has finished with."""
        with self._consumer(group_id) as consumer:
            offsets = consumer.committed(self._partitions(consumer, topic), _WAIT_SECONDS)
        return sum(max(each.offset, 0) for each in offsets)

    def _create_topic(self, name, partitions):
        admin = AdminClient(self._config)
        admin.create_topics([NewTopic(name, partitions)])[name].result(_WAIT_SECONDS)

    @contextmanager
    def _consumer(self, group_id):
        settings = {"group.id": group_id, "enable.auto.commit": False, "fetch.wait.max.ms": 10}
        consumer = Consumer(self._config | settings)
        try:
            yield consumer
        finally:
            consumer.close()

    def _partitions(self, consumer, topic):
        numbers = consumer.list_topics(topic, _WAIT_SECONDS).topics[topic].partitions
        return [TopicPartition(topic, number) for number in numbers]


class MockCluster(Cluster):
    """Runs in threads of this process. Use it directly in a test that needs the broker to misbehave."""

    def __init__(self):
        # The Python client does not expose the mock's controls, but the library that it loads does.
        self._library = ctypes.CDLL(cimpl.__file__)
        for name in ("conf_new", "new", "mock_cluster_new"):
            getattr(self._library, f"rd_kafka_{name}").restype = ctypes.c_void_p
        self._library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        config = ctypes.c_void_p(self._library.rd_kafka_conf_new())
        error, size = ctypes.create_string_buffer(512), ctypes.c_size_t(512)
        self._library.rd_kafka_conf_set(config, b"log_level", b"2", error, size)
        self._owner = ctypes.c_void_p(self._library.rd_kafka_new(0, config, error, size))
        assert self._owner, error.value
        self._cluster = ctypes.c_void_p(self._library.rd_kafka_mock_cluster_new(self._owner, 1))
        assert self._cluster, "the mock cluster did not start"
        super().__init__(self._control("cluster_bootstraps").decode())

    def __exit__(self, *_):
        super().__exit__()
        self._control("cluster_destroy")
        self._library.rd_kafka_destroy(self._owner)

    def set_down(self):
        self._control("broker_set_down", 1)

    def set_up(self):
        self._control("broker_set_up", 1)

    def delay_answers(self, seconds):
        """Requests still take effect at once."""
        self._control("broker_set_rtt", 1, int(seconds * 1000))

    def fail_next_produce(self, error_code):
        codes = (ctypes.c_int * 1)(error_code)
        self._control("push_request_errors_array", _PRODUCE_REQUEST, ctypes.c_size_t(1), codes)

    def produce_unreadable_header(self, topic):
        """Writes the value b"v" to partition 0 with a header name that is not UTF-8."""
        record = b"\x18\0\0\0\x01\x02v\x02\x04a\xff\x021"
        batch = struct.pack(">ibIhiqqqhii", 0, 2, 0, 0, 0, 1, 1, -1, -1, -1, 1) + record
        batch = struct.pack(">qi", 0, len(batch)) + batch
        request = struct.pack(">hhihhhiih", _PRODUCE_REQUEST, 3, 1, 0, -1, 1, 1000, 1, len(topic))
        request += topic.encode() + struct.pack(">iii", 1, 0, len(batch)) + batch
        host, port = self.bootstrap_servers.split(":")
        with socket.create_connection((host, int(port)), _WAIT_SECONDS) as connection:
            connection.sendall(struct.pack(">i", len(request)) + request)
            assert connection.recv(1024)

    def _create_topic(self, name, partitions):
        assert self._control("topic_create", name.encode(), partitions, 1) == 0

    def _control(self, name, *arguments):
        return getattr(self._library, f"rd_kafka_mock_{name}")(self._cluster, *arguments)
