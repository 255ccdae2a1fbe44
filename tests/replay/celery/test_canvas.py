import json

import pytest
from celery import chain, chord, group
from hypothesis import given, settings
from hypothesis import strategies as st
from kombu.utils.json import dumps

from replay.celery.canvas import read_canvas
from replay.celery.config import CeleryTarget
from replay.transport.exceptions import InvalidSettingError, RefusedError
from tests.support.task_logs import CLIENT


def sig(name, *args, **kwargs):
    return CLIENT.signature(name, args, kwargs)


def body(**embed):
    return dumps([[1], {}, dict.fromkeys(["callbacks", "errbacks", "chain", "chord"]) | embed]).encode()


def linked(parts, how):
    (first, *rest), leaf = parts, sig("shop.leaf")
    if how in ("link", "link_error"):
        return leaf.set(**{how: parts})
    primitives = {"chain": chain, "group": group, "chord": lambda _: chord([first], chain(leaf, *rest))}
    return primitives[how](parts)


CANVASES = st.recursive(
    st.from_regex(r"[a-z]{1,3}\.[a-z]{1,3}", fullmatch=True).map(sig),
    lambda inner: st.builds(
        linked,
        st.lists(inner, min_size=1, max_size=3),
        st.sampled_from(["link", "link_error", "chain", "group", "chord"]),
    ),
    max_leaves=8,
)


@settings(max_examples=60)
@given(CANVASES, st.sampled_from(["callbacks", "errbacks", "chain"]))
def test_every_task_in_a_canvas_that_celery_builds_is_found(canvas, place):
    message, everywhere = body(**{place: [canvas]}), set()
    json.loads(message, object_hook=lambda members: everywhere.add(members.get("task")))

    found = read_canvas(message)

    assert set(found.started) == everywhere - {None, "celery.chain", "celery.group", "celery.chord"}
    assert found.body == message


def test_an_argument_named_task_is_no_callback():
    assert read_canvas(body(callbacks=[sig("shop.note", {"task": "x"}, task="y")])).started == ["shop.note"]


@pytest.mark.parametrize(
    "message",
    [
        b"\x80\x04K\x01.",
        b'{"task": "shop.a", "args": []}',
        b"[[], {}]",
        b'[[], {}, {"task": "other.a"}]',
        b"[" * 5000 + b"]" * 5000,
        body(callbacks=["other.a"]),
        body(chain={"task": "other.a"}),
        body(chain=[sig("shop.a").set(headers={"task": "other.a"})]),
        body(callbacks=[dict(sig("shop.a"), subtask_type="custom")]),
    ],
)
def test_a_body_whose_tasks_cannot_be_told_is_refused(message):
    with pytest.raises(RefusedError, match="not a Celery message"):
        read_canvas(message)


def test_a_chord_is_taken_out_and_the_arguments_keep_their_bytes():
    head = b'[ [1.10, NaN, [[]]] ,\n{"a" : "]}"}'
    embed = {"chord": None, "chain": [sig("shop.b").set(chord=sig("shop.sum"))]}

    found = read_canvas(b"%b,%b]" % (head, dumps(embed).encode()))

    assert (found.chain, found.chord) == (["shop.b"], ["shop.sum"])
    assert found.body.startswith(head)
    assert json.loads(found.body)[2] == json.loads(dumps({"chord": None, "chain": [sig("shop.b")]}))


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("redis://:se%40cret@cache:6380/2?global_keyprefix=a:", "redis://cache:6380/2?global_keyprefix=a:"),
        ("amqps://shop:secret@[::1]/shop", "amqps://[::1]/shop"),
        ("redis+socket:///run/redis.sock?virtual_host=1", "redis+socket:///run/redis.sock?virtual_host=1"),
    ],
)
def test_the_address_on_show_has_no_credentials(url, address):
    assert CeleryTarget(broker_url=url, allowed_tasks=()).address == address


@pytest.mark.parametrize(
    "url",
    [
        *(
            "",
            "cache:6379",
            "sqs://",
            "filesystem://x",
            "redis://",
            "redis://cache:port",
            "redis://cache/first",
        ),
        *(
            "amqp://a;amqp://b",
            "amqp://shop:12/secret@host",
            "rediss://cache?ssl_cert_reqs=none",
            "redis://a b",
        ),
    ],
)
def test_an_unusable_broker_url_is_refused_without_quoting_it(url):
    with pytest.raises(InvalidSettingError) as refusal:
        CeleryTarget(broker_url=url, allowed_tasks=())
    assert refusal.value.field == "broker_url"
    assert "secret" not in str(refusal.value)
