import gzip
import json
import zlib

import brotli
import pytest

from errors.base.masking import MASK, Masker, Report, drop_credentials
from errors.base.masking.scan import MAX_BODY_SECRETS

JSON, FORM = "application/json", "application/x-www-form-urlencoded"
JPEG = b"\xff\xd8\xff\xe0\0\x10JFIF password=inside hunter2!"


def fill(template, value):
    return template.replace("§", value).encode()


@pytest.mark.parametrize(
    "name",
    [
        *(
            "password",
            "refreshToken",
            "api_key",
            "X-API-KEY",
            "PGPASSWORD",
            "client.secret",
            "password2",
            "pin",
        ),
        *(
            "passwordConfirmation",
            "Authorization",
            "ПАРОЛЬ",
            "токен_доступа",
            "СекретныйКлюч",
            "user[password]",
        ),
        *("p\\u0061ssword", "\\u043f\\u0430\\u0440\\u043E\\u043b\\u044c", "DB_PASS", "cvv"),
    ],
)
@pytest.mark.parametrize("value", ['"hunter2"', "1234", '{"a": ["b", {}]}', '"\\ud800\\""'])
def test_a_secret_member_is_masked_at_any_depth_and_the_rest_keeps_its_spelling(name, value):
    template = f'{{"price":1.10, "a" :[{{ "{name}": § , "n":9007199254740993}}],"я":"\\u044f"}}'
    assert Masker().mask_body(fill(template, value), JSON) == fill(template, f'"{MASK}"')


@pytest.mark.parametrize(
    ("content_type", "template", "secret", "mask"),
    [
        (JSON, '{"a":"{\\"pin\\":§,\\"b\\":1}"}', "1234", f'\\"{MASK}\\"'),
        (JSON, '{"a":NaN,"url":"https:\\/\\/bob:§@x\\/y"}', "hunter2", MASK),
        (JSON, '{"note":"\\u044f\\n§\\ud83d\\ude00"}', "4111111111111111", MASK),
        (JSON, '{"пароль":"§","%70in":"§"}', "пароль", MASK),
        (JSON, '{"card":§}', "4111111111111111", f'"{MASK}"'),
        (JSON, '[{"value":"§","x":{},"name":"password"},{"name":"age","value":"7"}]', "hunter2", MASK),
        (JSON, '{"headers":[["Host","x"],["X-Api-Key","§"]],"need":["password","email"]}', "hunter2", MASK),
        (JSON, '{"a":1,"password":"§","b":[1,', "hunter2", MASK),
        (JSON, '{"password":"§","again":"is §.","n":1234,"id":"a1234"}', "1234", MASK),
        (JSON, '\ufeff{"password":"§"}', "hunter2", MASK),
        (JSON, '[{"op":"replace","path":"/user/pin","value":"§"},{"path":"/a","value":7}]', "4821", MASK),
        (JSON, '[{"type":"password","value":"§"},{"type":"authorization","value":1200}]', "hunter2", MASK),
        (JSON, '{"fieldName":"password","old_value":"§","newValue":"§"}', "hunter2", MASK),
        (JSON, '{"query":"mutation($a:String!){set(password:$a){id}}","variables":{"a":"§"}}', "x1y", MASK),
        (JSON, '{"variables":{"a":"§"},"query":"query($a: ID) {get(by: {token: $a})}"}', "x1y", MASK),
        (JSON, '{"query":"query($password: String = \\"§\\", $pin: Int!) {a}"}', "x1y", MASK),
        (JSON, '{"session_id":"§","sid":"§","session":{"room":"Main hall"}}', "c0ffee1234", MASK),
        ("text/csv", "login,password\nu1,§\nu2,§", "a,b", MASK),
        ("text/csv", '\ufeff"Имя";"Пароль";"Город"\r\n"А;\nБ";"§";Тула\r\nВ;;Омск\r\n', 'a;""b', MASK),
        ("", "api_token\n§\n", "hunter2", MASK),
        (FORM, "a=1&%EF%E0%F0%EE%EB%FC=§", "hunter2", MASK),
        (FORM, "f%5B0%5D%5Btype%5D=password&f%5B0%5D%5Bvalue%5D=§", "hunter2", MASK),
        (FORM, '{"password":"§"}', "a=b&c", MASK),
        (FORM, "a=1+2&user%5Bpassword%5D=§&b=%D1%8F&echo=x+§", "two+words%26", MASK),
        (FORM, "%D0%BF%D0%B0%D1%80%D0%BE%D0%BB%D1%8C=§", "null1", MASK),
        (FORM, "data=%7B%22pin%22%3A§%7D", "1234", f"%22{MASK}%22"),
        (FORM, "name=password&value=§", "hunter2", MASK),
        ("", "user=bob&password=§&a=1", "hunter2", MASK),
    ],
)
def test_bodies_are_masked_in_place(content_type, template, secret, mask):
    assert Masker().mask_body(fill(template, secret), content_type) == fill(template, mask)
    assert Masker().mask_body(fill(template, mask), content_type) == fill(template, mask)


@pytest.mark.parametrize("ending", [b"\r\n--b--\r\n", b""])
def test_multipart_text_is_masked_and_files_are_untouched(ending):
    def body(secret):
        parts = [
            b'name="photo"; filename="a.jpg"\r\n\r\n' + JPEG,
            b'name="meta"\r\nContent-Type: application/json\r\n\r\n{"note":"%s"}' % secret,
            b'name="a"; filename="%s.txt"\r\nX-Note: %s\r\n\r\ntext' % (secret, secret),
            b'name="password"\r\n\r\n' + secret,
        ]
        return b"\r\n".join(b"--b\r\nContent-Disposition: form-data; " + part for part in parts) + ending

    assert Masker().mask_body(body(b"hunter2!"), "multipart/form-data; boundary=b") == body(MASK.encode())


@pytest.mark.parametrize(
    "report",
    [
        Report(body=gzip.compress(b"{}")),
        Report(body=b"\x1b\x03\x00", headers={"Content-Encoding": "br"}),
        Report(body='{"a":1}'.encode("utf-16")),
        Report(body='{"a":1}'.encode("utf-16-le"), content_type=JSON),
        Report(body="пароль=x".encode("cp1251"), content_type="text/plain; charset=windows-1251"),
        Report(body='{"пароль":"x"}'.encode("cp1251"), content_type=JSON),
        Report(body='{"город":"x"}'.encode("cp1251"), content_type="application/json; charset=utf-8"),
        Report(body=b"\x82\xa8password\xa1x\xa1n\x01", content_type="image/png"),
        Report(body="--пароль x".encode("koi8-r")),
    ],
)
def test_a_body_that_cannot_be_read_is_masked_whole(report):
    assert Masker().mask(report).body == MASK.encode()


@pytest.mark.parametrize(
    "body",
    [
        None,
        b"",
        JPEG,
        b'{"author":"a","tokens_used":5,"max_tokens":9,"tokens":3,"password":null,"has_token":true,"secret":""}',
        b'{"ean":4607001771234,"gtin":"14607001771231","session":"morning","at":1799054102118}',
    ],
)
def test_a_report_without_secrets_comes_back_itself(body):
    report = Report(fields={"message": "100%20"}, headers={"Idempotency-Key": "k1"}, body=body)
    assert Masker().mask(report) is report


def test_json_inside_json_inside_json_stays_valid_at_every_layer():
    def nested(pin):
        return json.dumps([json.dumps([json.dumps({"pin": pin})])]).encode()

    assert Masker().mask_body(nested(1234), JSON) == nested(MASK)


def test_a_secret_is_masked_wherever_it_is_quoted():
    def report(short, long):
        return Report(
            fields={
                "message": f"bad '{short}'",
                "stack_trace": f"x{long}x",
                "service_name": "food",
                "screen": long,
            },
            endpoint=f"/food/{long}?q={short}&page=2",
            headers={"X-Note": short},
            extra=json.dumps({"context": [short]}).encode(),
            body=json.dumps({"password": short, "token": long}).encode(),
        )

    assert Masker().mask(report("food", "tok-12345")) == report(MASK, MASK)
    assert Masker().secrets(report("food", "tok-12345")) == {"food", "tok-12345"}


@pytest.mark.parametrize(
    ("pack", "content_type", "encoding"),
    [
        (lambda text: gzip.compress(text.encode()), JSON, ""),
        (lambda text: zlib.compress(text.encode()), JSON, "deflate"),
        (lambda text: brotli.compress(text.encode()), JSON, "br"),
        (lambda text: gzip.compress(text.encode("cp1251")), JSON, "gzip"),
        (lambda text: text.encode(), JSON, "gzip"),
        (lambda text: text.encode("utf-16-le"), JSON, ""),
        (lambda text: text.encode("cp1251"), JSON, ""),
        (lambda text: text.encode("koi8-r"), "application/json; charset=KOI8-R", ""),
    ],
)
def test_secrets_in_a_body_that_is_masked_whole_still_mask_their_echoes(pack, content_type, encoding):
    report = Report(
        fields={"message": "отказ: ёжик, order A12345678"},
        headers={"Content-Encoding": encoding},
        body=pack('{"пароль":"ёжик"}'),
        content_type=content_type,
    )
    masked = Masker().mask(report)
    assert (masked.body, masked.fields["message"]) == (MASK.encode(), f"отказ: {MASK}, order A12345678")


@pytest.mark.parametrize(
    "body",
    [
        gzip.compress(b" " * 500_000 + b"token=Rk7mP2vX9q"),
        gzip.compress(b"token=Rk7mP2vX9q")[:-6],
        b"pin=1\n" * 20_000 + b"token=Rk7mP2vX9q",
    ],
    ids=["inflates far", "cut off", "dense"],
)
def test_when_a_body_is_not_read_to_its_end_the_message_shows_no_token(body):
    masked = Masker().mask(Report(fields={"message": "refused Rk7mP2vX9q yesterday"}, body=body))
    assert (masked.body, masked.fields["message"]) == (MASK.encode(), f"refused {MASK} yesterday")


def test_a_file_in_another_charset_is_masked_and_the_other_parts_stay():
    def body(table):
        head = b'--b\r\nContent-Disposition: form-data; name="%s"; filename="a"\r\n\r\n'
        return head % b"a" + table + b"\r\n" + head % b"b" + JPEG + b"\r\n--b--"

    assert Masker().mask_body(body("имя;пароль\nа;б".encode("cp1251")), "") == body(MASK.encode())


IDENTITY = {
    "user_id": "customer-20417",
    "service_name": "payments-api",
    "environment": "production",
    "correlation_id": "auth:4111111111111111",
    "release": "token:2.14.0",
    "caller": "checkout-web",
    "trace_id": "4111111111111111",
}


@pytest.mark.parametrize("value", IDENTITY.values())
def test_a_log_keeps_its_identity_whatever_else_holds_the_same_text(value):
    masker = Masker(extra_patterns=[r"\d{5}"])
    _, known = drop_credentials({"Cookie": f"a={value}; b={value[:-1]}"})
    for body in ({"auth": {"who": value, "token": "x1y"}}, {"password": value}, {}):
        report = Report(fields=IDENTITY, body=json.dumps(body).encode())
        assert masker.mask(report, known).fields == IDENTITY


def test_a_user_id_in_a_cookie_or_beside_a_token_is_no_secret_elsewhere():
    fields = {"user_id": "margarita1985", "message": "no cart for margarita1985"}
    _, known = drop_credentials({"Cookie": "ajs_user_id=margarita1985"})
    body = b'{"auth":{"user":"margarita1985","token":"x1y"},"owner":"margarita1985"}'

    masked = Masker().mask(Report(fields, "/users/margarita1985", body=body), known)

    assert masked == Report(
        fields, "/users/margarita1985", body=b'{"auth":"[masked]","owner":"margarita1985"}'
    )


@pytest.mark.parametrize("member", ['"user_id":"§"', '"userId":§', '"user":{"id":"§"}'])
def test_a_user_named_among_the_extra_members_stays(member):
    def report(auth):
        extra = f'{{{member},"auth":{auth}}}'.replace("§", "2041720417").encode()
        return Report(fields={"system_message": "no cart for 2041720417"}, extra=extra)

    assert Masker().mask(report('{"user":"§","token":"x1y"}')) == report(f'"{MASK}"')


@pytest.mark.parametrize("credential", ["Bearer abc.123", "eyJhbGciOiJ9.e30.x", "password=x1y"])
def test_a_credential_sent_in_place_of_an_id_is_masked(credential):
    assert MASK in Masker().mask(Report(fields={"user_id": credential})).fields["user_id"]


def test_credential_headers_are_dropped_and_their_echoes_masked():
    kept, dropped = drop_credentials(
        {
            "authorization": "Basic Ym9iOmh1bnRlcjI=",
            "Cookie": "theme=dark; sid=0123456789",
            "X-CSRFToken": "csrf1",
            "X-Api-Key": "key1",
            "Idempotency-Key": "k1",
        }
    )
    assert kept == {"Idempotency-Key": "k1"}
    assert Masker().mask_text("hunter2 dark 0123456789 csrf1", dropped) == f"{MASK} dark {MASK} {MASK}"


def test_an_application_adds_its_own_keys_and_patterns():
    masker = Masker(extra_keys=["inn", "номер паспорта"], extra_patterns=[r"\+7\d{10}"])
    template = '{"userInn":"§","beginn":1,"НомерПаспорта":"§","note":"call §"}'
    assert masker.mask_body(fill(template, "+79161234567"), JSON) == fill(template, MASK)


def test_a_pattern_that_keeps_matching_masks_the_rest_of_the_value():
    assert Masker(extra_patterns=["x"]).mask_text("x " * 5000) == f"{MASK} " * 1000 + MASK


@pytest.mark.parametrize("pattern", ["(unclosed", "(?=ahead)", "a*"])
def test_a_bad_pattern_is_named(pattern):
    with pytest.raises(ValueError, match="masking pattern") as refusal:
        Masker(extra_patterns=[pattern])
    assert pattern in str(refusal.value)


def test_thousands_of_secrets_and_deep_nesting_are_masked():
    rows = [{"token": f"value-{number}-x", "note": f"saw value-{number}-x"} for number in range(5000)]
    body = b"[" * 50_000 + json.dumps(rows).encode() + b"]" * 50_000
    masked = Masker().mask_body(body, JSON)
    assert b"value-" not in masked
    assert masked.count(MASK.encode()) == 10_000


def test_a_token_sent_as_a_headers_name_is_masked_and_ordinary_names_stay():
    token = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjMifQ.c2lnbmF0dXJlLXRleHQ"
    headers = {token: "1", "X-Api-Key": "hunter2-long", "Content-Language": "ru"}

    masked = Masker().mask(Report(headers=headers))

    assert masked.headers == {MASK: "1", "X-Api-Key": MASK, "Content-Language": "ru"}


def test_a_body_with_too_many_secrets_is_masked_whole_with_the_echoes_of_those_not_read():
    secrets = [f"Zq{n}x9LwRk7mP2vX" for n in range(MAX_BODY_SECRETS + 5)]
    body = json.dumps([{"password": each} for each in secrets]).encode()

    masked = Masker().mask(Report({"message": f"bad {secrets[0]} and {secrets[-1]}"}, body=body))

    assert (masked.body, masked.fields["message"]) == (b"[masked]", "bad [masked] and [masked]")
