"""Why a message was not delivered. The stored reason is English, as the API gives it; pages explain it."""

import re

from django.utils.translation import gettext_lazy as _

SWITCHED_OFF = "The channel was switched off"
GONE = "HTTP 410: the channel is switched off"
NO_MAIL_SERVER = "ERRATA_SMTP_URL is not set"
OTHERS_REACHED = "; the others got it"

# The first match wins. Its groups, a status or the receiver's own words, are shown after the sentence.
_EXPLANATIONS = {
    SWITCHED_OFF: _("The channel was switched off."),
    GONE: _("The receiver answered HTTP 410, so the channel was switched off."),
    NO_MAIL_SERVER: _("No mail can be sent until ERRATA_SMTP_URL is set."),
    r"No answer \(\w*Timeout\w*\)": _("No answer came in time."),
    r"No answer \((ClientConnector\w*)\)": _("Errata could not connect to the receiver."),
    r"No answer \((\w+)\)": _("The receiver gave no usable answer."),
    r"(HTTP 40[13].*)": _("The receiver denied access."),
    r"(HTTP 429.*)": _("The receiver is limiting the rate of messages."),
    r"(HTTP 5.*)": _("The receiver had an error."),
    r"(HTTP .*)": _("The receiver refused the message."),
    rf"(SMTP .*){OTHERS_REACHED}": _("The mail server refused some recipients. The others got the message."),
    r"(SMTP .*)": _("The mail server did not take the message."),
}


class NotSentError(Exception):
    """A failed attempt. Its text is stored and shown, so never quote a whole answer: it may echo a secret."""

    def __init__(
        self, reason: str, *, final: bool = False, wait_seconds: float = 0, gone: bool = False
    ) -> None:
        super().__init__(reason)
        self.final = final
        self.wait_seconds = wait_seconds
        # The receiver asks never to be sent to again.
        self.gone = gone


def explain(failure: str) -> str:
    """A stored reason in the active language."""
    for pattern, sentence in _EXPLANATIONS.items():
        if match := re.fullmatch(pattern, failure, re.DOTALL):
            return " ".join([str(sentence), *match.groups()])
    return failure
