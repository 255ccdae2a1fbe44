"""Spellings written after the rules were finished. Change no rule to suit one without moving it to KNOWN."""

from benchmarks.masking.corpus import Case

HELD_OUT = [
    # Python
    Case("peewee.IntegrityError: UNIQUE failed ('INSERT INTO t (city, token) VALUES (?, ?)', ['¤', '§'])"),
    Case("marshmallow.ValidationError: {'city': ['Bad.']}, data={'city': '¤', 'new_password': '§'}"),
    Case("TypeError: connect() got an unexpected keyword; called with host='¤', passwd='§'"),
    Case("kombu.OperationalError: cannot reach amqp://shop:§@mq.internal:5672/¤"),
    Case("smtplib.SMTPAuthenticationError: login('¤', '§') was refused"),
    Case("jwt.DecodeError: Invalid token type. Token must be bytes, got '§'"),
    Case("psycopg.OperationalError: invalid dsn: host=db dbname=¤ password=§ sslmode=require"),
    Case("Shop.DoesNotExist: no shop matches {'slug': '¤'}"),
    Case("ValueError: badly formed hexadecimal UUID string: §"),
    Case("Command 'PGPASSWORD=§ pg_dump --dbname=¤' returned non-zero exit status 1."),
    # Java and .NET
    Case("BadSqlGrammarException: SQL [update users set pin = ? where city = ?]; arguments [§, ¤]"),
    Case("SQLException: No suitable driver for jdbc:mysql://db/¤?user=shop&password=§"),
    Case('KafkaException: sasl.jaas.config = PlainLoginModule required username="¤" password="§";'),
    Case('HttpMessageNotReadableException: at [Source: (String)"{"city":"¤","otp":"§""; line: 1]'),
    Case("NoSuchElementException: Key ¤ is missing in the map."),
    Case("ArgumentException: An item with the same key has already been added. Key: §"),
    # Node
    Case("SequelizeUniqueConstraintError: { fields: { city: '¤', api_token: '§' } }"),
    Case("QueryFailedError: { query: 'UPDATE u SET pin=$1 WHERE city=$2', parameters: [ '§', '¤' ] }"),
    Case("FetchError: request to https://maps.example/geo?q=¤&key=§ failed"),
    Case("Error: ENOENT: no such file or directory, open '/srv/data/¤.json'"),
    Case('AssertionError: expected { city: "¤", sessionToken: "§" } to be empty'),
    # Go, PHP and Ruby
    Case('level=error msg="login failed" city=¤ refresh_token=§ err="expired"'),
    Case('Get "https://api.example/v1/¤?access_token=§": context deadline exceeded'),
    Case("Key: 'Login.Password' Error: validation failed on the 'min' tag, value §"),
    Case("Array\n(\n    [city] => ¤\n    [password] => §\n)"),
    Case(
        'An exception occurred while executing \'INSERT INTO u (a, b) VALUES (?, ?)\' with params ["¤", "§"]'
    ),
    Case('NoMethodError: undefined method `save\' for #<User city: "¤", reset_token: "§">'),
    Case("Неверный ключ доступа § для магазина ¤"),
    Case("Доставка в город ¤ недоступна"),
    # Payloads
    Case("signature of ‹… is wrong in ¤", '{"auth":{"hmac_secret":"§"}}'),
    Case(payload='{"headers":[["X-City","¤"],["X-Api-Key","§"]]}'),
    Case(payload='{"answers":[{"question":"Your password","text":"§"},{"question":"City","text":"¤"}]}'),
    Case(payload='{"env":["CITY=¤","DB_PASSWORD=§"]}'),
    Case(payload='{"callback":"https://shop.example/back?city=¤&token=§"}'),
    Case(
        payload="<p:set><p:name>password</p:name><p:value>§</p:value><p:city>¤</p:city></p:set>",
        content_type="text/xml",
    ),
    Case(payload='{"city":"¤"}\n{"apiKey":"§"}\n', content_type="application/x-ndjson"),
    Case(
        payload="data=%7B%22city%22%3A%22¤%22%2C%22pin%22%3A%22§%22%7D",
        content_type="application/x-www-form-urlencoded",
    ),
]
