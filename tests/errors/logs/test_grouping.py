import pytest
from hypothesis import given
from hypothesis import strategies as st

from errors.logs.titles import TITLE_LENGTH, title_of
from tests.support.logs import add_log, traceback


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


def test_without_frames_service_code_exception_route_message_and_application_each_split_a_group(
    application, other_application
):
    fields = ("service_name", "error_code", "exception_class", "endpoint", "message")
    logs = [
        add_log(application),
        add_log(other_application),
        *(add_log(application, **{name: "x"}) for name in fields),
    ]

    assert len({log.group_id for log in logs}) == 7


TOTAL = traceback("/srv/shop/views.py pay", "/srv/shop/cart.py total")


def groups(application, *changes, **shared):
    return [add_log(application, **shared | each).group_id for each in changes]


def test_a_frame_makes_one_group_of_any_messages_and_routes(application):
    first = add_log(application, stack_trace=TOTAL, exception_class="KeyError", message="'price'")
    assert (first.group.frame, first.group.title, first.group.route) == (
        "shop/cart.py in total",
        "'price'",
        "/fridge/add-by-text",
    )

    later = add_log(application, stack_trace=TOTAL, exception_class="KeyError", message="x", endpoint="/cart")

    assert (later.group_id, later.group.route, later.route) == (first.group_id, "", "/cart")


def test_service_code_class_and_frame_each_split_a_group(application):
    changes = [{name: "x"} for name in ("service_name", "error_code", "exception_class")]
    changes += [{}, {"stack_trace": traceback("/srv/shop/cart.py tax")}]

    assert len(set(groups(application, *changes, stack_trace=TOTAL))) == 5


def test_a_group_has_the_root_causes_class_and_a_log_is_found_by_its_own(application, api):
    wrapper = traceback("/srv/shop/jobs.py nightly", ending="JobFailed: job 7")
    trace = f"{TOTAL}\n\nThe above exception was the direct cause of the following exception:\n\n{wrapper}"

    log = add_log(application, stack_trace=trace, exception_class="JobFailed", message="job 7")

    found = api().get("/api/v1/error-logs", {"q": "exception:JobFailed"}).json()["results"]
    assert (log.group.exception_class, log.group.title) == ("KeyError", "'price'")
    assert [each["id"] for each in found] == [log.id]


def test_a_frame_that_many_bugs_share_is_split_by_route(application):
    for trace in ("Error\n    at /app/routes.js:3:9", traceback("/srv/shop/middleware.py __call__")):
        routes = [{"endpoint": "/a"}, {"endpoint": "/a", "message": "other"}, {"endpoint": "/b"}]
        one, same, other = groups(application, *routes, stack_trace=trace)

        assert one == same != other


def test_a_template_stands_for_its_messages(application):
    paid, again, shipped, formatted, other_number = groups(
        application,
        {"message": "Order abc not paid by ivan", "message_template": "Order {Id} not paid by {User}"},
        {"message": "Order xyz not paid by olga", "message_template": "Order {Id} not paid by {User}"},
        {"message": "Order abc not sent to ivan", "message_template": "Order {Id} not sent to {User}"},
        {"message": "Order 1 is late", "message_template": "Order 1 is late"},
        {"message": "Order 2 is late", "message_template": "Order 2 is late"},
    )

    assert paid == again != shipped
    assert formatted == other_number


def test_a_fingerprint_is_followed_within_a_service(application):
    one, as_text, other, elsewhere = groups(
        application,
        {"fingerprint": ["db-down"], "stack_trace": TOTAL},
        {"fingerprint": "db-down", "message": "x", "error_code": "ERR-999", "exception_class": "Timeout"},
        {"fingerprint": ["db", "down"], "stack_trace": TOTAL},
        {"fingerprint": ["db-down"], "service_name": "x"},
    )

    assert one == as_text
    assert len({one, other, elsewhere}) == 3


def test_a_fingerprint_can_refine_the_default(application):
    refined = [{"fingerprint": ["{{ default }}", bank]} for bank in ("alfa", "alfa", 7)]
    elsewhere = refined[0] | {"message": "other"}

    assert len(set(groups(application, *refined, elsewhere, {}))) == 4


@pytest.mark.parametrize("nothing", [None, "", [], [""], {}, ["{{default}}"]])
def test_an_empty_fingerprint_is_none(application, nothing):
    assert len(set(groups(application, {"fingerprint": nothing}, {}))) == 1
