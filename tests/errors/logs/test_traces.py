"""`corpus/printed` holds what Go 1.26, .NET 10, PHP 8.5 and Ruby 4.0 printed for small programs."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from errors.console.logs.traces import trace_view
from errors.logs.traces.blame import blame
from errors.logs.traces.reading import read_trace
from tests.support.logs import add_log, traceback

PRINTED = {path.stem: path.read_text() for path in (Path(__file__).parent / "corpus/printed").iterdir()}


def blamed(text):
    found = blame(read_trace(text))
    return found and (found.label, found.root.class_and_message()[0])


@pytest.mark.parametrize(
    ("name", "frame", "root"),
    [
        ("go-panic", "cart/cart.go in Cart.Cheapest", "Logged"),
        ("go-recovered", "cart/cart.go in Quantity", "Logged"),
        ("dotnet-wrapped", "Shop.Cart in Quantity", "System.FormatException"),
        ("dotnet-aggregate", "Shop.Cart in Quantity", "System.FormatException"),
        ("php-wrapped", r"App\Cart->average", "DivisionByZeroError"),
        ("php-closure", r"App\Cart->names", "Logged"),
        ("ruby-wrapped", "cart.rb in average", "ZeroDivisionError"),
        ("ruby-backtrace", "cart.rb in cached", "Logged"),
    ],
)
def test_real_traces_are_read_in_any_release(application, name, frame, root):
    moved = PRINTED[name].replace("releases/41", "builds/cafe").replace(":4", ":94").replace("\n", "\r\n")
    one, other = (
        add_log(application, stack_trace=text, exception_class="Logged") for text in (PRINTED[name], moved)
    )

    assert (one.group.frame, one.group.exception_class, one.group_id) == (frame, root, other.group_id)


@pytest.mark.parametrize(
    ("text", "frame", "root"),
    [
        (
            "java.lang.Error\n\tat app//a.Pay$$SpringCGLIB$$0.go(<generated>)\n"
            "\tat a.Pay.lambda$go$3(Pay.java:9) ~[classes/:na]",
            "a.Pay in go",
            "java.lang.Error",
        ),
        (
            "Outer: x ---> Inner: y\n   в Shop.Pay.<Go>d__3.MoveNext() в C:\\src\\Pay.cs:строка 9\n"
            "   --- Конец трассировки внутреннего стека исключений ---\n   в Shop.Main.Run()",
            "Shop.Pay in Go",
            "Inner",
        ),
        (
            "Error: x\n    at go (/app/a.js:1:1)\n"
            "caused by: TypeError: y\n    at pay (/app/dist/main.3f9a1c7e.js:1:9)",
            "main.js in pay",
            "TypeError",
        ),
        (
            "[object] (App\\\\Failed(code: 0): x at /app/Job.php:3)\n[stacktrace]\n#0 {main}\n\n"
            "[previous exception] [object] (PDOException(code: 0): y at /app/Pay.php:9)\n[stacktrace]\n"
            "#0 /app/Pay.php(9): PDO->query()\n#1 /app/Job.php(2): App\\\\Pay->go()",
            r"App\Pay->go",
            "PDOException",
        ),
        (
            "/app/models/pay.rb:9:in `/': divided by 0 (ZeroDivisionError)\n"
            "\tfrom /app/models/pay.rb:9:in `block (2 levels) in go'",
            "models/pay.rb in go",
            "ZeroDivisionError",
        ),
        (
            traceback(r"C:\app\shop\pay.py go", r"C:\Python311\Lib\json\decoder.py decode"),
            "shop/pay.py in go",
            "KeyError",
        ),
        (traceback("/srv/api/v2/pay.py go"), "v2/pay.py in go", "KeyError"),
        (traceback("/srv/shop-1.2/pay.py go")[20:], "pay.py in go", "KeyError"),
    ],
)
def test_other_spellings_are_read(text, frame, root):
    assert blamed(text) == (frame, root)


def test_a_trace_of_libraries_alone_blames_nothing():
    assert blamed(traceback("/v/site-packages/kombu/loop.py run")) is None


def test_a_very_long_chain_is_read_and_shown():
    text = "Caused by: a.Again\n\tat a.Pay.go(Pay.java:1)\n" * 20_000

    assert blamed(text) == ("a.Pay in go", "a.Again")
    assert trace_view(text).raw.is_cut


PIECES = [
    *(line for text in PRINTED.values() for line in text.splitlines()),
    *traceback("a.py go").splitlines(),
    *("  +-+---- 1 ----", "    +---- 2 ----", "    | ", "That led to:", "Caused by: x", "\tSuppressed: y"),
    *("  [errors]: [", "    Error", "  [cause]: z", "    at a.js:1:1", "[previous exception]", "<---", ""),
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=9), max_size=25))
def test_any_mixture_of_lines_can_be_shown(lines):
    text = "\n".join(["first", *lines])

    assert trace_view(text).raw.html.startswith("first")


def test_a_view_has_causes_in_order_and_library_frames_apart():
    sections = trace_view(PRINTED["dotnet-wrapped"]).sections

    assert [(each.link, each.heading.html.split(":")[0]) for each in sections] == [
        ("", "System.AggregateException"),
        ("Caused by", "System.InvalidOperationException"),
        ("Caused by", "System.FormatException"),
    ]
    assert [(run.is_library, [line.is_blamed for line in run.lines]) for run in sections[-1].runs] == [
        (True, [False, False]),
        (False, [True, False]),
    ]


@pytest.mark.parametrize(
    ("heading", "logged_class"),
    [
        ("usr_42: no funds", ""),
        ("Anna: no funds", ""),
        ("a.Refused: from anna ---> boris", "a.Refused"),
        ("Error: declined\ncause: ivan.petrov", "Error"),
    ],
)
def test_a_word_of_the_message_is_not_taken_for_the_class(application, heading, logged_class):
    trace = f"{heading}\n    at pay (/app/pay.js:1:1)"

    log = add_log(application, stack_trace=trace, exception_class=logged_class, user_id="Anna")

    assert log.group.exception_class == logged_class


def test_a_message_may_quote_a_frame(application):
    trace = "Error: x in /app/Pay.php:3\nStack trace:\n#0 /app/Job.php(2): App\\Pay->go(1, 2)\n#1 {main}"

    log = add_log(application, stack_trace=trace, message=r"Call failed: App\Pay->go(1, 2)")

    assert log.group.frame == r"App\Pay->go"
