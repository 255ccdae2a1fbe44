"""Spellings that were in view when the rules were written."""

import gzip
import zlib

import brotli

from benchmarks.masking.corpus import Case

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
    Case("PSQLException: ERROR: duplicate key\n  Detail: Key (shop, refresh_token)=(¤, §) already exists."),
    Case("ConstraintViolationImpl{interpolatedMessage='bad', propertyPath=password, invalidValue=§}"),
    Case("IllegalStateException: LoginRequest[username=¤, password=§, remember=true]"),
    Case("JsonParseException: Unrecognized token '§': was expecting (JSON String, Number)"),
    Case("IllegalArgumentException: No enum constant com.shop.City.¤"),
    Case('jOOQ; SQL [insert into "keys" ("owner", "secret") values (\'¤\', \'§\')]; ERROR: disk full'),
    Case("Failed executing DbCommand (3ms) [Parameters=[@p0='¤', @p1='§' (Size = 64)], CommandType='Text']"),
    Case("SqlException: String or binary data would be truncated in column 'Token'. Truncated value: '‹'."),
    Case("SQLIntegrityConstraintViolationException: Duplicate entry '7-§' for key 'uq_owner_token'"),
    Case("TRACE BasicBinder : binding parameter [1] as [VARCHAR] - [§]"),
    Case('MethodArgumentTypeMismatchException: Failed to convert value; For input string: "¤"'),
    Case('FeignException$Unauthorized: [401] during [POST] with [{"city":"¤","clientSecret":"§"}]'),
    Case("ORA-12899: value too large. Bind variables: [1: ¤, 2: §]"),
    Case("System.FormatException: The input string '§' was not in a correct format."),
    Case("Cannot connect with Server=db;Database=¤;User Id=sa;Password=§;Encrypt=true"),
    Case("StorageException: AccountName=¤;AccountKey=§;EndpointSuffix=core.example"),
    # Node
    Case("ReplyError: WRONGPASS { command: { name: 'auth', args: [ '§' ] } }"),
    Case('PrismaClientValidationError: Invalid `prisma.user.create()`: { data: { city: "¤", apiKey: "§" } }'),
    Case('error: insert into "users" ("city", "otp") values (\'¤\', \'§\') - relation does not exist'),
    Case("ValidationError: User validation failed: pin: Path `pin` (`§`) is longer than the maximum"),
    Case("AxiosError: 401 { headers: { 'X-Auth-Token': '§', 'X-City': '¤' } }"),
    Case("ValidationError { target: Dto {}, value: '§', property: 'newPassword', children: [] }"),
    Case("Error: Command failed: openssl pkcs12 -in a.p12 -passin pass:§"),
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
    Case("Error 1062 (23000): Duplicate entry '§' for key 'tokens.PRIMARY'"),
    Case("cannot save map[city:¤ password:§ remember:true]"),
    Case('cannot save main.User{City:"¤", APIKey:"§"}'),
    Case("cannot save {¤ § true}"),
    Case("#0 /app/Db.php(12): PDO->__construct('mysql:host=db', '¤', '‹...')"),
    Case('Parameters: {"user"=>{"city"=>"¤", "password_confirmation"=>"§"}}'),
    Case("Ошибка входа: логин «¤», пароль «§»"),
    Case("Товар ¤ не найден на складе"),
    # Payloads
    Case("cannot store '…›' for ¤", '{"client_secret":"§"}'),
    Case(payload='{"attributes":[{"Name":"custom:api_key","Value":"§"},{"Name":"city","Value":"¤"}]}'),
    Case(payload='{"columns":["login","password"],"rows":[["¤","§"]]}'),
    Case(payload="city\taccess token\tnote\n¤\t§\tnone\n", content_type="text/tab-separated-values"),
    Case(payload="db:\n  host: ¤\n  password: §\n", content_type="application/yaml"),
    Case(payload='<Login city="¤"><wsse:Password>§</wsse:Password></Login>', content_type="text/xml"),
    Case(payload='{"jsonrpc":"2.0","method":"login","params":["¤","§"]}'),
    Case("no user with § in ¤", "pwd=§", "text/plain", lambda text: zlib.compress(text.encode("utf-16"))),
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
