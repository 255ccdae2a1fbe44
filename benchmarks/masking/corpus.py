"""Seeded logs with made-up values. The spellings are model-written and model-labelled.

In a case, `§` stands for a secret, `‹` and `›` for its first and last 14 characters, and `¤` for a harmless
value. Half of the logs whose case has no payload get one that holds the harmless value.
"""

import gzip
import json
import random
import string
import zlib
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
    return chance.choice(
        ["Novosibirsk", "Гречка", f"ORD-{number}", str(number), f"anna{number}@mail.example"]
    )


def logs(cases: Sequence[Case], seed: int) -> Iterator[Log]:
    chance = random.Random(seed)
    for case in cases:
        for number in range(LOGS_PER_CASE):
            secret, harmless = _secret(chance), _harmless(chance)
            values = str.maketrans({"§": secret, "‹": secret[:14], "›": secret[-14:], "¤": harmless})
            payload = case.payload or json.dumps({"note": "¤" if number % 2 else ""}, ensure_ascii=False)
            yield Log(
                case, case.message.translate(values), case.encode(payload.translate(values)), secret, harmless
            )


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
    # Python
    Case("pymysql.err.IntegrityError: (1062, \"Duplicate entry '§' for key 'api_keys.value'\")"),
    Case("(0.002) UPDATE \"auth_user\" SET \"password\" = '§' WHERE \"username\" = '¤'; args=('§', '¤')"),
    Case("redis.exceptions.ResponseError: Command # 1 (AUTH §) of pipeline caused error: WRONGPASS"),
    Case("jsonschema.exceptions.ValidationError: '§' is too long\n\nOn instance['password']:\n    '§'"),
    Case("InvalidHeader: Invalid leading whitespace or return character(s) in header value: ' §'"),
    Case("Task shop.charge[7] raised unexpected: Timeout(), args=('¤',), kwargs={'card_token': '§'}"),
    Case(
        "subprocess.TimeoutExpired: Command '['sshpass', '-p', '§', 'ssh', 'db.internal']' timed out after 5"
    ),
    Case("ValueError: '¤' is not a valid OrderStatus"),
    Case("ClientError: An error occurred (InvalidAccessKeyId) for bucket ¤: aws_secret_access_key = §"),
    Case("stripe.error.AuthenticationError: Invalid API Key provided: §"),
    # Java and .NET
    Case("PSQLException: ERROR: duplicate key\n  Detail: Key (shop, refresh_token)=(¤, §) already exists."),
    Case("ConstraintViolationImpl{interpolatedMessage='bad', propertyPath=password, invalidValue=§}"),
    Case("IllegalStateException: LoginRequest[username=¤, password=§, remember=true]"),
    Case("JsonParseException: Unrecognized token '§': was expecting (JSON String, Number)"),
    Case("IllegalArgumentException: No enum constant com.shop.City.¤"),
    Case('jOOQ; SQL [insert into "keys" ("owner", "secret") values (\'¤\', \'§\')]; ERROR: disk full'),
    Case("Failed executing DbCommand (3ms) [Parameters=[@p0='¤', @p1='§' (Size = 64)], CommandType='Text']"),
    Case("SqlException: String or binary data would be truncated in column 'Token'. Truncated value: '‹'."),
    # Node
    Case('PrismaClientValidationError: Invalid `prisma.user.create()`: { data: { city: "¤", apiKey: "§" } }'),
    Case('error: insert into "users" ("city", "otp") values (\'¤\', \'§\') - relation does not exist'),
    Case("ValidationError: User validation failed: pin: Path `pin` (`§`) is longer than the maximum"),
    Case("AxiosError: 401 { headers: { 'X-Auth-Token': '§', 'X-City': '¤' } }"),
    Case("ValidationError { target: Dto {}, value: '§', property: 'newPassword', children: [] }"),
    Case("Error: Command failed: openssl pkcs12 -in a.p12 -passin pass:§"),
    # Go, PHP and Ruby
    Case('pq: invalid input syntax for type bigint: "§"'),
    Case("bad request: &{Login:¤ Password:§ Remember:false}"),
    Case('failed to encode args[1]: unable to encode "§" into binary format for int4 (OID 23)'),
    Case('rpc error: code = InvalidArgument desc = city:"¤" access_token:"§"'),
    Case(
        "SQLSTATE[23000]: Integrity violation (SQL: insert into `users` (`city`, `password`) values (¤, §))"
    ),
    Case(
        'ActiveRecord::NotNullViolation: INSERT INTO "users" VALUES ($1, $2) [["city", "¤"], ["token", "§"]]'
    ),
    Case("Не удалось войти: пользователь ¤, код из СМС §"),
    Case("Order ¤ was not found in the catalogue"),
    # Payloads
    Case("cannot store '…›' for ¤", '{"client_secret":"§"}'),
    Case(payload='{"attributes":[{"Name":"custom:api_key","Value":"§"},{"Name":"city","Value":"¤"}]}'),
    Case(payload='{"columns":["login","password"],"rows":[["¤","§"]]}'),
    Case(payload="city\taccess token\tnote\n¤\t§\tnone\n", content_type="text/tab-separated-values"),
    Case(payload="db:\n  host: ¤\n  password: §\n", content_type="application/yaml"),
    Case(payload='<Login city="¤"><wsse:Password>§</wsse:Password></Login>', content_type="text/xml"),
    Case(payload='{"jsonrpc":"2.0","method":"login","params":["¤","§"]}'),
    Case("no user with § in ¤", "pwd=§", "text/plain", lambda text: zlib.compress(text.encode("utf-16"))),
]
