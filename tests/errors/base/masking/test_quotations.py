"""Values that other languages' libraries quote without a name. `§` stands for the value."""

import json

import pytest

from errors.base.masking import MASK, Masker, Report

UNNAMED = [
    "[parameters: ('u1', '§')]",
    "Duplicate entry '§' for key 'users.UK_6dotk'",
    "Error 1064 (42000): check the manual for the right syntax to use near '§' at line 1",
    "Cannot insert duplicate key row in object 'dbo.t'. The duplicate key value is (§, 7).",
    'ERROR: null value in column "a"\n  Detail: Failing row contains (7, null, §, 2027-01-02 10:00:00+03).',
    "ПОДРОБНОСТИ:  Ошибочная строка содержит (7, §).",
    "Key (key)=(§) already exists. (SQLSTATE 23505)",
    "binding parameter [2] as [VARCHAR] - [§]",
    "binding parameter (2:VARCHAR) <- [§]",
    "==> Parameters: 7(Integer), §(String)",
    "Batch entry 0 insert into t values (7, '§') was aborted",
    "Failed query: select f($1) from t where g($2)\nparams: 7,§",
    'query failed: CALL f($1) -- PARAMETERS: ["§",7]',
    'Query args="[7 §]" err="timeout" sql="insert into t (id, a) values ($1, $2)"',
    'Query sql="insert into t (id, a) values ($1, $2)" args="[7 §]"',
    'Query sql="insert into t (id, a) values ($1, $2)" args=[7 §]',
    "params=(7, '§') sql='insert into t (id, a) values (?, ?)'",
    "{'params': (7, '§'), 'sql': 'insert into t (id, a) values (?, ?)'}",
    '{"args": [7, "§"], "sql": "insert into t (id, a) values ($1, $2)"}',
    '{"db": {"bindings": [7, "§"]}, "err": {"query": "insert into t (id, a) values (?, ?)"}}',
    '{"text": "insert into t (id, a) values ($1, $2)", "values": [7, "§"]}',
    "LINE 1: ...§', 7)",
    "ORA-12899: value too large. Bind variables: [1: 7, 2: §]",
    "Illegal header value b'§'",
    "The input string '§' was not in a correct format.",
    "Invalid API Key provided: §",
    "{ command: { name: 'auth', args: [ '§' ] } }",
    "Command # 1 (AUTH §) of pipeline caused error: WRONGPASS",
    "#0 /app/Db.php(12): App\\Db->open(Object(App\\Config), '§', 86400, Array)\n#1 {main}",
    'java.lang.NumberFormatException: For input string: "§"',
    "java.lang.IllegalArgumentException: Invalid UUID string: §",
    "DateTimeParseException: Text '§' could not be parsed at index 0",
    'Cannot deserialize value of type `int` from String "§": not a valid `int` value',
    'Cannot run program "dump -p §": error=2, No such file or directory',
    "Error: Command failed: mysqldump -p§ -h db.internal\nmysqldump: Got error",
    "The \"size\" argument must be of type number. Received type string ('§')",
    "Invalid enum value. Expected 'a' | 'b', received '§'",
    "Unexpected token 'R', \"§\"... is not valid JSON",
    'Variable "$new" got invalid value "§"; Int cannot represent it',
    'unable to encode "§" into binary format for int4',
    "Failed executing DbCommand [Parameters=[@p0='§' (Size = 64)], CommandType='Text']",
    'strconv.Atoi: parsing "§": invalid syntax',
    'command "git clone -c § https://git.example/a.git" failed: exit status 128',
]
NAMED = [
    "Field error in object 'user' on field '¶': rejected value [§]; codes [Size.user]",
    'E11000 duplicate key error collection: app.users index: a_1 dup key: { ¶: "§" }',
    "Incorrect integer value: '§' for column '¶' at row 1",
    'Cast to Number failed for value "§" (type string) at path "¶"',
    '"¶" with value "§" fails to match the required pattern',
    'Ключ "(id, ¶)=(7, §)" уже существует.',
    "INSERT INTO `users` (`id`,`¶`) VALUES (7,'§'),(8,'§')",
    'UPDATE "users" SET "¶" = lower(\'§\'), n = 3 WHERE id = 20417',
    'SELECT 1 FROM users u WHERE u.id = $2 AND u.¶ IN ($1) -- PARAMETERS: ["§",20417]',
    "==>  Preparing: insert into t (id, ¶) values (?, ?)\n==> Parameters: 20417(Long), §(String)",
    "sql: 'INSERT INTO t (id, ¶) VALUES ($1,$2);',\n  parameters: [\n    20417,\n    '§'\n  ]",
    "{'sql': 'insert into t (id, ¶) values (?, ?)', 'params': (20417, '§')}",
    "spawnargs: [ '--¶', '§', '-v' ]",
]


def shown(message, payload=None):
    report = Report(fields={"message": message}, body=json.dumps(payload).encode() if payload else None)
    return Masker().mask(report).fields["message"]


@pytest.mark.parametrize("template", UNNAMED)
@pytest.mark.parametrize("value", ["Rk7mP2vX9q", "swordfish", "482113"])
def test_a_value_without_a_name_is_shown_only_if_the_payload_shows_it(template, value):
    message, masked = template.replace("§", value), template.replace("§", MASK)
    assert shown(message) == shown(message, {"password": value}) == shown(masked) == masked
    assert shown(message, {"note": value}) == message


@pytest.mark.parametrize("template", NAMED)
def test_a_value_with_a_name_is_judged_by_it(template):
    secret, harmless = template.replace("¶", "pin"), template.replace("¶", "city").replace("§", "Tula")
    assert shown(secret.replace("§", "Tula")) == secret.replace("§", MASK)
    assert shown(harmless) == harmless


@pytest.mark.parametrize("value", ["7", "RUB", "19.90", "2027-01-02T10:00:00Z", "None", ""])
def test_an_evidently_harmless_value_stays(value):
    message = f"[parameters: ('{value}',)]"
    assert shown(message) == message


def test_a_masked_value_without_a_name_masks_its_echoes():
    assert shown("Duplicate entry 'Rk7mP2vX9q' for key 'a'\nlost Rk7mP2vX9q").count(MASK) == 2


def test_the_parameters_of_a_serialised_error_are_masked():
    def extra(value):
        return json.dumps(
            {"err": {"sql": "INSERT INTO t VALUES ($1, $2)", "parameters": ["u1", value]}}
        ).encode()

    assert Masker().mask(Report(extra=extra("hunter2"))).extra == extra(MASK)


def test_a_payload_is_not_taken_for_an_error_message():
    body = b"INSERT INTO t (city, pin, value) VALUES ('Tula', '%s', 'long text')"
    assert Masker().mask_body(body % b"4821", "text/plain") == body % MASK.encode()


def test_an_answer_is_taken_for_an_error_message():
    def answer(value):
        return json.dumps({"detail": f"Failing row contains (Tula, {value})."}).encode()

    assert Masker().mask_answer(answer("hunter2"), "application/json", (), b'{"city":"Tula"}') == answer(MASK)


@pytest.mark.parametrize(
    "text", ["Query args=[7 orders] failed", '{"args": [7, "orders"], "values": ["a1b2c3"]}']
)
def test_a_list_is_no_parameters_without_a_statement(text):
    assert shown(text) == text
