import json

import pytest

from errors.base.masking import MASK, Masker

JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl"
FRAME = 'Traceback (most recent call last):\n  File "/app/auth/password.py", line 12, in login\n    '


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("login failed, password=§ user=bob", "hunter2"),
        ("login failed, password: § (bob)", "p,a;s&s!"),
        ("password: §\nuser: bob", "correct horse battery"),
        ("Неверный Пароль: §, у Ивана", "қазақ123"),
        ("Invalid API key: §", "abc123"),
        ("{'user': 'bob', 'refreshToken': '§', 'n': 1}", "it\\'s two words"),
        ("Login(user='bob', password=SecretStr('§'))", "hunter2"),
        ("Login(user=bob, password=§)", "hunter2"),
        ('got {"a": 1, "api_key": "§', "cut off"),
        ('got "{\\"password\\": \\"§\\", \\"a\\": 1}"', "hunter2"),
        ('b\'{"\\xd0\\xbf\\xd0\\xb0\\xd1\\x80\\xd0\\xbe\\xd0\\xbb\\xd1\\x8c": "§"}\'', "hunter2"),
        ("GET http://x/y?a=1&access_token=§&b=2 failed", "a%20bc"),
        ("next=%2Fy%3Ftoken%3D§%26b%3D2", "abc123"),
        ("<a><ns:Password type='x'>§</ns:Password></a>", "two words"),
        ('<input name="password" type="text" value="§">', "hunter2"),
        ("[{'value': '§', 'name': 'password'}]", "hunter2"),
        ("headers [(b'host', b'x'), (b'x-api-key', b'§')]", "hunter2"),
        ("sent Cookie: §\nHost: x", "a=1; sid=abc"),
        ("Driver=x;PWD=§;", "{abc}"),
        ("bob sent password § twice", "hunter2"),
        ("1 error\npassword\n  Too short [type=string_too_short, input_value='§', input_type=str]", "abc"),
        ("curl -s -u bob:§ http://x", "hunter2"),
        ("POST https://api.telegram.org/§/send", "bot123456789:AA" + "x" * 33),
        ("psql --password § -h db", "hunter2"),
        ("ALTER ROLE x PASSWORD '§'", "hunter2"),
        ("Key (token)=(§) already exists", "abc123"),
        ("sent Bearer § twice", "abc.123-x"),
        ("sent Basic § twice", "Ym9iOmh1bnRlcjI="),
        ("saw §, expired", JWT),
        ("postgres://bob:§@db:5432/x", "p@ss"),
        ("redis://:§@db/0", "pa/ss"),
        ("key § refused", "errata_" + "aB3-_" * 8 + "xyz"),
        ("a § b", "-----BEGIN RSA PRIVATE KEY-----\nMIIE\nabc\n-----END RSA PRIVATE KEY-----"),
        ("card § declined", "4111111111111111"),
        ("in 2027 § 12/29", "2200 0000 0000 0004"),
        ("card §.", "3782-822463-10005"),
        ("\ud800\0 password=§, \udfff", "a\ud800b"),
        (FRAME + 'login(password="§")', "hunter2"),
        (FRAME + 'connect("host=db password=§")', "hunter2"),
        (FRAME + "go()\nValueError: token=§", "abcdef"),
        ("auth.InvalidToken: §", "abcdef"),
        ("NewPassword: §", "correct horse battery"),
        ("refused password=§", "two Rk7mP2vX9q"),
        ("{Login:u1 Password:§ City:Tula}", "correct horse battery"),
        ("token=§ expired at noon", "Rk7mP2vX9q"),
        ("GET /a?password=§ failed", "hunter2"),
        ("{'session': '§'}", "c0ffee1234"),
        ("Invalid API Key provided: §", "Rk7mP2vX9qLw4Tz8"),
        ("Token expired: § at 10:00", "Rk7mP2vX9qLw4Tz8"),
        ("Command # 1 (AUTH §) failed", "Rk7mP2vX9qLw4Tz8"),
        ("Path `pin` (`§`) is too long", "48211"),
        ("insert into t (city, password, at) values (Tula, §, now())", "hunter2"),
        ("no such session_id=§", "abc123"),
        ("AccountName=shop;AccountKey=§;EndpointSuffix=core.example", "hunter2"),
        ("bind(dn='bob', cred='§')", "hunter2"),
        ("логин «bob», пароль «§»", "swordfish"),
        ("Код подтверждения: §", "482113"),
        ('<token kind="a">§</token>', "hunter2"),
        ("<p><name>password</name> <value>§</value></p>", "two words"),
        ('<entry key="db.password">§</entry>', "two words"),
        ("- name: DB_PASSWORD\n  value: §\n- name: HOST\n  value: db", "two words"),
        ("{ type: 'field', value: '§', msg: 'Too short', path: 'password' }", "hunter2"),
        ("got [{'op': 'add', 'path': '/a/password', 'value': '§'}]", "hunter2"),
        ('got [{"loc":["body","password"],"ctx":{"max":8},"input":"§"},{"loc":["a"],"input":"b"}]', "x1y"),
    ],
)
def test_a_secret_in_free_text_is_masked_and_nothing_else(template, secret):
    masked = template.replace("§", MASK)
    assert Masker().mask_text(template.replace("§", secret)) == masked
    assert Masker().mask_text(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "author=Tolstoy tokens_used=15 token_count: 3 max_tokens=100 tokens=7 secretary: Ann",
        "Idempotency-Key: 3f0c9a52-6d1e-4b7a-9c35-0e8d41b7a2f6",
        "password=None, token: null, has_password=True, token_type=bearer",
        "4607001771234 14607001771231 4600000000008 9007199254740993 1799054102118 0.4111111111111111",
        "4111111111111112 41111111-4111-1111-1111-111111111111",
        "Bearer authentication and Basic validation failed",
        "jwt.InvalidTokenError: Signature has expired",
        "app.auth.WrongPassword: Неверный логин или пароль",
        "rest_framework_simplejwt.exceptions.InvalidToken: Given token not valid for any token type",
        "BadCredentials: The user is locked",
        "KeyError: 'price'",
        "password reset for 3f0c9a52-6d1e-4b7a-9c35-0e8d41b7a2f6 failed",
        "Token expired: 2027-01-02T10:00:00Z",
        "called with session=self.session",
        'column "price" of relation "orders" does not exist',
        "Failed to create session: timeout",
        "Could not reset password\nThe mail server is down",
        '{"type":"InvalidToken","value":"Signature has expired"}',
        FRAME + "run(\"SELECT * FROM a WHERE b = 'draft'\", command='ls -l folder')",
        "POST /auth/token: 500 from http://auth:8000/users/a@b.ru",
        "at com.x.PasswordService.check(PasswordService.java:42)",
        "UPDATE users SET password = $1, token = %s",
        FRAME + "token = issue(user, password=password, api_key=settings.API_KEY)",
        "password authentication failed, password must have 8 letters",
        FRAME + 'get(f"/a?token={token}")',
        FRAME + 'password = request.data["password"]',
        FRAME + 'headers = {"Authorization": auth_header, "token": self.token}',
        FRAME + 'if password == stored: input("Password: ")',
    ],
)
def test_good_text_stays(text):
    assert Masker().mask_text(text) == text


@pytest.mark.parametrize(
    "spelled",
    [
        'п "a"/b&c',
        '\\u043f \\"a\\"\\/b&c',
        "%D0%BF+%22a%22%2Fb%26c",
        "п &quot;a&quot;/b&amp;c",
        '\\xd0\\xbf "a"/b&c',
    ],
)
def test_a_known_secret_is_masked_in_each_spelling(spelled):
    assert Masker().mask_text(f"got {spelled}!", known={'п "a"/b&c'}) == f"got {MASK}!"


@pytest.mark.parametrize("others", [0, 50])
def test_a_short_secret_is_masked_only_as_a_whole_word(others):
    known = {"cat", "кошка", *(f"other-{number}" for number in range(others))}
    assert (
        Masker().mask_text("cat concatenate кошками «кошка»", known) == f"{MASK} concatenate кошками «{MASK}»"
    )


@pytest.mark.parametrize(
    ("secret", "template", "piece"),
    [
        ("Rk7mP2vX9qLw4Tz8Yb3Nc6Hd", "refused § at noon", "mP2vX9qLw4"),
        ("Rk7mP2vX9qLw4Tz8Yb3Nc6Hd", "refused §... at noon", "Rk7m"),
        ("Rk7mP2vX9qLw4Tz8Yb3Nc6Hd", "refused …§ at noon", "Nc6Hd"),
        ("aB3/Rk7mP2vX9q+Lw/4Tz8Yb3Nc6Hd", "refused '§'", "B3/Rk7mP2vX9q+Lw/4T"),
        ("correct horse battery staple", "refused '§...'", "correct horse bat"),
        ("Пароль2027Ёжик!", "отказ: §…", "Пароль20"),
    ],
)
@pytest.mark.parametrize("escape", [str, json.dumps])
def test_a_piece_of_a_secret_is_masked(secret, template, piece, escape):
    masked = Masker().mask_text(escape(template.replace("§", piece)), {secret})
    assert masked == escape(template.replace("§", MASK))


@pytest.mark.parametrize("offset", range(-12, 2))
def test_a_piece_is_found_wherever_it_stands_in_a_long_text(offset):
    before = " " * (2**16 + offset)
    assert Masker().mask_text(f"{before}P2vX9qLw4T ok", {"Rk7mP2vX9qLw4Tz8Yb"}) == f"{before}{MASK} ok"


@pytest.mark.parametrize(
    "text", ["Wrong password", "Checking password...", "Password for order 123", "...word"]
)
def test_a_word_that_a_password_contains_stays(text):
    assert Masker().mask_text(text, {"password123", "Password1!"}) == text
