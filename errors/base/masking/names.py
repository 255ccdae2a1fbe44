"""Which names announce a secret."""

import re
from collections.abc import Iterable
from functools import lru_cache

from errors.base.masking.escapes import ANY

_listed = str.split

# Names are compared in lower case and without these, so each stem covers camelCase, snake_case and the rest.
SEPARATORS = "-_. +"
# Secret wherever they stand in a name, unless its last word only describes the secret.
ANYWHERE = _listed(
    "password passwd passphrase passcode secret credential apikey privatekey accesskey парол секрет"
)
# Secret at the end of a name, or before a qualifier.
ENDINGS = _listed(
    "token authorization cookie cookies jwt pwd cvv cvc pincode otpcode smscode cardnumber securitycode "
    "signingkey encryptionkey masterkey authkey appkey accountkey subscriptionkey sessionkey sessid "
    "sessionid amzsignature codeverifier mnemonic seedphrase accesstokens refreshtokens authtokens токен "
    "пинкод номеркарты ключapi apiключ ключдоступа приватныйключ закрытыйключ кодовоеслово "
    "идсессии idсессии идентификаторсессии кодизсмс смскод кодподтверждения"
)
QUALIFIERS = _listed(
    "value values val string hash key raw header confirm confirmation v доступа обновления авторизации "
    "пользователя"
)
# Too short or too common to be looked for inside other words.
LAST_WORDS = _listed("pass auth cred creds otp totp csrf xsrf пин")
WHOLE_NAMES = _listed("pin newpin oldpin userpin cardpin tokens connectsid")
# Common words, which count only before a value that looks like a token.
SESSION_NAMES = ["session", "sid"]

# In {"name": "password", "value": "x"} one member labels the other.
LABEL = rb"(?i:name|key|field|header|param|parameter|path|pointer|loc|property|attribute|type|kind|label|id)"
LABELLED = (
    rb"(?i:(?:new|old|rejected|invalid|attempted|string|default)?_?values?|val|input|received|answer|new|old)"
)
is_label = re.compile(rb"(?:[A-Za-z]{1,20}(?:_|(?=[A-Z])))?%s" % LABEL).fullmatch
is_labelled = re.compile(LABELLED).fullmatch

_DESCRIBING = _listed(
    "count type kind length len min max at date time expires expiry ttl url uri path file name id policy "
    "strength required enabled changed status error errors exception failed mismatch service validator "
    "form view serializer controller manager provider py js ts tsx java kt go rb php cs swift dart"
)
_TAIL = rf"(?:{'|'.join(QUALIFIERS)}){{0,3}}$"
_anywhere = re.compile(rf"(?:{'|'.join(ANYWHERE)})(?!ar[yi]|ар[ьяюеи])").search
_ending = re.compile(rf"(?<!idempotency)(?:{'|'.join(ANYWHERE + ENDINGS)}|парол[ьяи]){_TAIL}").search
_words = re.compile(r"[A-ZА-ЯЁ]?[a-zа-яё]+|[A-ZА-ЯЁ]+(?![a-zа-яё])|[^\W\d_]+|\d+").findall
_UNSEPARATED = str.maketrans("", "", SEPARATORS)
_DECORATION = SEPARATORS + "0123456789[]:*"
_MAX_LENGTH = 256
# SQLAlchemy numbers the parameters of a statement with several rows: `token_m0`.
_row_number = re.compile(r"_m\d++\Z").sub
_is_session_id = re.compile(rb"(?=\D*+\d)[\w.%+/=:-]{8,}+").fullmatch
is_complaint = re.compile(
    rb"(?:[\w.]*\.)?(?:Invalid|Wrong|Bad|Expired|Missing|Incorrect|Weak|Revoked|Malformed|Unknown|No)[A-Z]\w*+"
).fullmatch
# These could hold anything, so a quoted value under one of them counts as having no name.
is_vague = re.compile(
    rb"(?i:|\W*+(?:value|val|key|code|hash|digest|data|body|input|param|p|arg|root|v)?(?:[\W\d_]|m\d)*+)"
).fullmatch


def squash(name: str) -> str:
    # The Kelvin sign would lower to an ASCII letter that the gate does not expect.
    return name.replace("\u212a", "?").translate(_UNSEPARATED).lower()


class Names:
    def __init__(self, extra_keys: Iterable[str] = ()) -> None:
        self.extra = set()
        for key in extra_keys:
            if not any(map(str.isalpha, key)):
                raise ValueError(f"The masking key {key!r} has no letters.")
            self.extra.add(squash(key))
        self._cached = lru_cache(maxsize=4096)(self._judge)

    def is_secret(self, name: bytes) -> bool:
        return self._cached(name[-_MAX_LENGTH:], False)

    def ends_in_secret(self, phrase: bytes) -> bool:
        """For prose, where "API key" announces a secret and "password mismatch" does not."""
        return self._cached(phrase[-_MAX_LENGTH:], True)

    def is_bare_secret(self, name: bytes) -> bool:
        """A single word that is a secret's name, and not a sentence or a class that mentions one."""
        return b" " not in name and not is_complaint(name) and self.ends_in_secret(name)

    def labels_secret(self, label: bytes) -> bool:
        """For the value of a member such as `path` or `type`, which says what its sibling holds."""
        label = label[-_MAX_LENGTH:]
        last = label.rpartition(b"/")[2].rpartition(b".")[2]
        return not is_complaint(label) and (self.is_secret(label) or self.is_secret(last))

    def _judge(self, spelled: bytes, at_end_only: bool) -> bool:
        name = ANY.decode(spelled).decode(errors="replace")
        name = _row_number("", name)
        if self.extra and (self._is_extra(name) or self._is_extra(name.rstrip(_DECORATION))):
            return True
        name = name.rstrip(_DECORATION)
        squashed = squash(name)
        if _ending(squashed):
            return True
        if at_end_only or not (words := _words(name)):
            return False
        last = squash(words[-1])
        # OpenTelemetry flattens {"passport": {"number": 1}} to `passport.number`.
        if self.extra and last not in _DESCRIBING and any(map(self._is_extra, name.split(".")[:-1])):
            return True
        if _anywhere(squashed):
            return last not in _DESCRIBING
        return squashed in WHOLE_NAMES + SESSION_NAMES or (last in LAST_WORDS and squashed.endswith(last))

    def _is_extra(self, name: str) -> bool:
        squashed, tail = squash(name), ""
        for word in reversed(_words(name)):
            tail = squash(word) + tail
            if tail in self.extra and squashed.endswith(tail):
                return True
        return squashed in self.extra


def is_harmless(name: bytes, value: bytes) -> bool:
    """Whether this value shows that a name with two meanings has the harmless one."""
    lowered = name.lower()
    # Credentials in a login answer, and a number in a language model's.
    if lowered == b"tokens":
        return value.isdigit()
    # A session's id, or else its name, its number or an object that describes it.
    if lowered.decode(errors="replace") in SESSION_NAMES:
        return not _is_session_id(value.strip(b'"'))
    return False
