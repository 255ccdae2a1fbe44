import pytest
from hypothesis import given
from hypothesis import strategies as st

from errors.logs.grouping import TITLE_LENGTH, title_of
from tests.support.logs import add_log


@pytest.mark.parametrize(
    ("message", "title"),
    [
        ("timed out after 15.2s on shard-7", "timed out after … on …"),
        ("no user 3f0c9a52-6d1e-4b7a-9c35-0e8d41b7a2f6 or anna@example.org.", "no user … or …."),
        ("can't parse 'ГРЕЧКА' as int", "can't parse … as int"),
        ("Товар «молоко» не найден в заказе №15", "Товар … не найден в заказе №…"),
        ("Key (name)=(milk) already exists", "Key (name)=… already exists"),
        ("GET https://shop.example/cart?x=y failed\nsecond line", "GET … failed"),
        ('bad body {"a": {"b": "x"}, "c": [true]} from phone', "bad body … from phone"),
        ("rows [[a, b], [c]] refused", "rows … refused"),
        ("[Errno 111] refused by [peer]", "… refused by …"),
        ("missing items 4, 8, 15", "missing items …"),
        ('null in column "price" of relation "stock"', 'null in column "price" of relation "stock"'),
        ("'NoneType' object has no attribute 'name'", "… object has no attribute 'name'"),
    ],
)
def test_a_title_loses_the_variable_parts(message, title):
    assert title_of(message) == title


@pytest.mark.parametrize("opening", ['"', "'", "«", "[", "{", '{"a": {"b": 1}, "c": "'])
def test_a_value_too_long_to_close_is_still_removed(opening):
    assert title_of(f"bad value {opening}{'milk ' * TITLE_LENGTH}") == "bad value …"


@given(st.integers(), st.uuids(version=4), st.text(st.characters(exclude_characters='"\n'), max_size=400))
def test_values_never_make_a_new_title(number, uuid, quoted):
    assert title_of(f'order {number} of {uuid} has "{quoted}"') == "order … of … has …"


def test_a_group_spans_users_ids_and_releases(application):
    one = add_log(application, message="item 1 is gone", endpoint="/api/v1/items/1", release="1.0")
    two = add_log(application, message="item 22 is gone", endpoint="/api/v1/items/22?x=1", user_id="usr_2")

    assert one.group_id == two.group_id
    assert one.series_id != two.series_id


def test_service_code_exception_route_message_and_application_each_split_a_group(
    application, other_application
):
    fields = ("service_name", "error_code", "exception_class", "endpoint", "message")
    logs = [
        add_log(application),
        add_log(other_application),
        *(add_log(application, **{name: "x"}) for name in fields),
    ]

    assert len({log.group_id for log in logs}) == 7
