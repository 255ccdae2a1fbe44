"""Spellings written after the rules were finished. Change no rule to suit one without moving it to KNOWN."""

import brotli

from benchmarks.masking.corpus import Case

HELD_OUT = [
    # Python
    Case(
        "[SQL: DELETE FROM sessions WHERE sessions.city = %s AND sessions.session_key = %s]\n"
        "[parameters: ('¤', '§')]"
    ),
    Case("MySQLdb.DataError: (1366, \"Incorrect string value: '§' for column 'api_secret' at row 1\")"),
    Case("CheckViolationError: violates check\nDETAIL:  Failing row contains (12, §, t, 2027-01-02, ¤)."),
    Case(
        "body.user.new_password\n  Value error, too weak [type=value_error, input_value='§', input_type=str]"
    ),
    Case("httpx.LocalProtocolError: Illegal header value b'§\\n'"),
    Case("KeyError: '§'"),
    Case("AssertionError: expected city '¤', found another"),
    Case(
        "Command '['redis-cli', '-h', 'cache.internal', '-a', '§', 'ping']' returned non-zero exit status 1."
    ),
    Case("ldap.INVALID_CREDENTIALS: bind(dn='¤', cred='§')"),
    Case("HTTPError: 403 for url: https://files.example/¤?X-Amz-Credential=§&X-Amz-Expires=60"),
    # Java and .NET
    Case("SQLIntegrityConstraintViolationException: Duplicate entry '7-§' for key 'uq_owner_token'"),
    Case("TRACE BasicBinder : binding parameter [1] as [VARCHAR] - [§]"),
    Case('MethodArgumentTypeMismatchException: Failed to convert value; For input string: "¤"'),
    Case('FeignException$Unauthorized: [401] during [POST] with [{"city":"¤","clientSecret":"§"}]'),
    Case("ORA-12899: value too large. Bind variables: [1: ¤, 2: §]"),
    Case("System.FormatException: The input string '§' was not in a correct format."),
    Case("Cannot connect with Server=db;Database=¤;User Id=sa;Password=§;Encrypt=true"),
    # Node
    Case('MongoServerError: E11000 duplicate key error index: a_1 dup key: { city: "¤", resetToken: "§" }'),
    Case("Error: ER_BAD_NULL_ERROR\n  sql: \"UPDATE users SET `city` = '¤', `pass` = '§' WHERE id = 7\""),
    Case(
        'ZodError: [\n  {\n    "received": "§",\n    "code": "invalid_literal",\n'
        '    "path": ["secret"]\n  }\n]'
    ),
    Case("TypeError [ERR_INVALID_ARG_VALUE]: The argument 'key' is invalid. Received '§'"),
    Case("TypeError: Cannot read properties of undefined (reading '¤')"),
    Case("Error: Command failed with exit code 1: docker login -u ¤ -p § registry.example"),
    # Go, PHP and Ruby
    Case("Error 1062 (23000): Duplicate entry '§' for key 'tokens.PRIMARY'"),
    Case("cannot save map[city:¤ password:§ remember:true]"),
    Case('cannot save main.User{City:"¤", APIKey:"§"}'),
    Case("cannot save {¤ § true}"),
    Case("#0 /app/Db.php(12): PDO->__construct('mysql:host=db', '¤', '‹...')"),
    Case('Parameters: {"user"=>{"city"=>"¤", "password_confirmation"=>"§"}}'),
    Case("Ошибка входа: логин «¤», пароль «§»"),
    Case("Товар ¤ не найден на складе"),
    # Payloads
    Case("bad signature for …› in ¤", '{"webhook":{"signing_secret":"§"}}'),
    Case(
        payload='{"changes":[{"attribute":"apiKey","old":"none","new":"§"},{"attribute":"city","new":"¤"}]}'
    ),
    Case(
        payload='{"query":"mutation($p:String){login(input:{city:\\"¤\\",password:$p})}","variables":{"p":"§"}}'
    ),
    Case(payload="Город;Логин;Пароль\r\n¤;u1;§\r\n", content_type="application/vnd.ms-excel"),
    Case(payload="[db]\ncity = ¤\npassword = §\n", content_type="text/plain"),
    Case(
        payload="grant_type=authorization_code&code=§&state=¤",
        content_type="application/x-www-form-urlencoded",
    ),
    Case("refused § in ¤", "login,token\nu1,§", "text/csv", lambda text: text.encode("utf-16")),
    Case("refused § in ¤", '{"pin":"§"}', encode=lambda text: brotli.compress(text.encode() + b" " * 99)),
]
