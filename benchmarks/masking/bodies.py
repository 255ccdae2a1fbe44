"""Large bodies that are much work to mask. Each repeats one unit, in which `#` is the unit's number."""

from itertools import count
from typing import NamedTuple

_TOKEN = "token=Rk7mP2vX9qLw4Tz8\n"
_PART = '--b\r\nContent-Disposition: form-data; name="%s"\r\n\r\n%s\r\n'


class Body(NamedTuple):
    head: str
    unit: str
    tail: str = ""
    content_type: str = "text/plain"

    def build(self, size: int) -> bytes:
        units, length = [], 0
        for number in count():
            units.append(self.unit.replace("#", str(number)).encode())
            if (length := length + len(units[-1])) >= size:
                break
        return b"".join([self.head.encode(), *units, self.tail.encode()])


TEXTS = {
    "arrows": Body(_TOKEN, "row # field=draft->done\n"),
    "prose": Body(_TOKEN, "Заказ # was shipped to warehouse_#_north on time.\n"),
    "a secret every 250 bytes": Body(
        "", "login u# password=Zq#x9LwPq, " + "nothing of note here " * 11 + "\n"
    ),
    "a secret every 130 bytes": Body(
        "", "login u# token=Zq#x9LwPq4Tz8, " + "nothing of note here " * 5 + "\n"
    ),
    "a secret on each line": Body("", "pin=#\n"),
    "names alone": Body("", "password "),
    "labels": Body("", "name=password a b c "),
    "labels with arrows": Body("", "field=password->done "),
    "one word": Body(_TOKEN, "a"),
    "one long secret": Body("password=", "Zq#x"),
    "one long secret, escaped": Body("password='", "Zq#x%41 & "),
    "brackets": Body("password=", "()["),
    "a secret list": Body("password=[", "'Zq#x', "),
    "open quotes": Body("password=(", "\\'\\\""),
    "open elements": Body("", "<password>a "),
    "options": Body("", "--pin1"),
    "echoes": Body("pin=abc\n", "abc "),
    "overlapping echoes": Body("".join(f"pin={'a' * length}\n" for length in range(3, 20)), "a"),
    "pieces": Body(_TOKEN, "Rk7mP2vX9 "),
    "cuts": Body(_TOKEN, "Rk7m..."),
    "escapes": Body(_TOKEN, "a\\n"),
    "escapes of escapes": Body(_TOKEN + "%252525252541", "row # is fine\n"),
    "long ids": Body(_TOKEN, "4111111111# 4222222222222222 "),
    "digit groups": Body(_TOKEN, "4111 "),
    "addresses": Body("a://u:p@h ", "b://c:d/e/"),
    "curl": Body("", "curl -u "),
    "a table": Body("login,password,city\n", "u#,Zq#x9Lw,Tula\n"),
    "SQL": Body("", "INSERT INTO t (a, pin) VALUES (#, 'x');\n"),
    "rows": Body(_TOKEN, "Failing row contains ("),
    "parameters": Body(_TOKEN + "[parameters: (", "'value #', "),
    "commands": Body(_TOKEN, "Command 'a -b c#"),
    "a traceback": Body("", '  File "a.py", line #, in f\n    g(token=token)\n'),
    "JSON cut off": Body('[{"token":"Rk7mP2vX9q"},', '{"a":#},'),
}
STRUCTURED = {
    "JSON rows": Body('[{"token":"Rk7mP2vX9q"}', ',{"name":"Item #","grams":#}', "]", "application/json"),
    "JSON secrets": Body("[0", ',{"password":"Zq#x9Lw"}', "]", "application/json"),
    "JSON escapes": Body('[{"token":"Rk7mP2vX9q"}', ',"\\u0416#"', "]", "application/json"),
    "a form": Body("token=Rk7mP2vX9q", "&f#=%D0%96+#", "", "application/x-www-form-urlencoded"),
    "multipart": Body(_PART % ("token", "Rk7mP2vX9q"), _PART % ("f#", "v#"), "--b--", "multipart/form-data"),
}
