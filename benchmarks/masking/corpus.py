"""Seeded logs with made-up values. The spellings are model-written and model-labelled.

In a case, `§` stands for a secret, `‹` and `›` for its first and last 14 characters, and `¤` for a harmless
value. Half of the logs whose case has no payload get one that holds the harmless value.
"""

import gzip
import json
import random
import string
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from uuid import UUID

LOGS_PER_CASE = 20
_WORDS = ["amber", "walnut", "harbor", "violet", "falcon", "meadow", "copper", "lantern"]


class Case(NamedTuple):
    message: str = "failed"
    payload: str = ""
    content_type: str = "application/json"
    encode: Callable[[str], bytes] = str.encode


class Log(NamedTuple):
    case: Case
    message: str
    payload: bytes
    secret: str
    harmless: str


def _secret(chance: random.Random) -> str:
    return chance.choice(
        [
            "".join(chance.choices(string.ascii_letters + string.digits, k=24)),
            chance.randbytes(16).hex(),
            str(UUID(int=chance.getrandbits(128), version=4)),
            f"{chance.choice(_WORDS).title()}{chance.randrange(1000, 9999)}!",
            "".join(chance.sample(_WORDS, 2)),
        ]
    )


def _harmless(chance: random.Random) -> str:
    number = chance.randrange(10_000, 99_999)
    return chance.choice(["Novosibirsk", "Гречка", f"ORD-{number}", str(number), f"anna{number}@mail.example"])


def logs(cases: Sequence[Case], seed: int) -> Iterator[Log]:
    chance = random.Random(seed)
    for case in cases:
        for number in range(LOGS_PER_CASE):
            secret, harmless = _secret(chance), _harmless(chance)
            values = str.maketrans({"§": secret, "‹": secret[:14], "›": secret[-14:], "¤": harmless})
            payload = case.payload or json.dumps({"note": "¤" if number % 2 else ""}, ensure_ascii=False)
            yield Log(case, case.message.translate(values), case.encode(payload.translate(values)), secret, harmless)


# The rules were written with these in view.
KNOWN = [
    Case("[type=missing, input_value={'city': '¤', 'pas...›'}, input_type=dict]", '{"a":"¤","password":"§"}'),
    Case("[SQL: INSERT INTO users (login, api_token) VALUES ($1, $2)]\n[parameters: ('¤', '§')]"),
    Case("[SQL: UPDATE users SET pwd=? WHERE users.login = ?]\n[parameters: ('§', '¤')]"),
    Case("[parameters: {'login_m0': '¤', 'token_m0': '§'}]"),
    Case("[parameters: ('¤', '§')]"),
    Case("DETAIL:  Key (token, login)=(§, ¤) already exists."),
    Case("DETAIL:  Failing row contains (7, ¤, §, null)."),
    Case("invalid input for query argument $2: '§' (expected int, got str)"),
    Case('invalid input syntax for type uuid: "¤"'),
    Case("password\n  Too long [type=string_too_long, input_value='§', input_type=str]"),
    Case("city\n  Not an integer [type=int_parsing, input_value='¤', input_type=str]"),
    Case('[{"loc":["body","password"],"msg":"a","input":"§"},{"loc":["body","city"],"msg":"a","input":"¤"}]'),
    Case("['“§” is not a valid UUID.']"),
    Case("Command '['dump', '--password', '§', '--city', '¤']' returned non-zero exit status 2."),
    Case("Command failed: mysqldump -p§ --databases=¤"),
    Case("Duplicate entry '§' for key 'users.UK_6dotk'"),
    Case("Field error in object 'u' on field 'password': rejected value [§]; codes [Size]"),
    Case("==>  Preparing: insert into t (a, pin) values (?, ?)\n==> Parameters: ¤(String), §(String)"),
    Case("{ type: 'field', value: '§', msg: 'Too short for ¤', path: 'password' }"),
    Case('strconv.Atoi: parsing "§": invalid syntax'),
    Case("login failed city=¤ password=two §"),
    Case("no session_id=§ for ¤"),
    Case("sent Bearer a.§ for ¤"),
    Case("refused ‹... for ¤", '{"token":"§"}'),
    Case("KeyError: '¤'"),
    Case('column "¤" of relation "orders" does not exist'),
    Case(payload='[{"op":"replace","path":"/password","value":"§"},{"op":"add","path":"/a","value":"¤"}]'),
    Case(payload='{"fields":[{"type":"password","value":"§"},{"type":"text","value":"¤"}]}'),
    Case(payload='{"query":"mutation($a:ID,$b:ID){f(password:$a,c:$b)}","variables":{"a":"§","b":"¤"}}'),
    Case(payload="login,password\n¤,§", content_type="text/csv"),
    Case(payload="city=¤&user[password]=§", content_type="application/x-www-form-urlencoded"),
    Case("refused § for ¤", '{"пароль":"§"}', encode=lambda text: text.encode("cp1251")),
    Case("refused § for ¤", '{"password":"§"}', encode=lambda text: gzip.compress(text.encode())),
]
