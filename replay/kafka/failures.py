"""What each of Kafka's errors proves, and its stable name."""

from confluent_kafka import KafkaError

from replay.transport.outcomes import Outcome, Result

_REJECTED = {
    KafkaError.MSG_SIZE_TOO_LARGE,
    KafkaError.RECORD_LIST_TOO_LARGE,
    KafkaError.INVALID_RECORD,
    KafkaError.TOPIC_EXCEPTION,
}
_UNAUTHORIZED = {
    KafkaError._AUTHENTICATION,
    KafkaError.SASL_AUTHENTICATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
}
_KINDS = {KafkaError._SSL: "tls", KafkaError._RESOLVE: "dns", KafkaError._TRANSPORT: "unreachable"}
_TIMEOUTS = {KafkaError._TIMED_OUT, KafkaError._MSG_TIMED_OUT, KafkaError._TIMED_OUT_QUEUE}


def failed(error: KafkaError, *, sent: bool) -> Result:
    code = error.code()
    if code in _REJECTED:
        outcome = Outcome.REJECTED
    elif code in _UNAUTHORIZED:
        outcome = Outcome.UNAUTHORIZED
    else:
        outcome = Outcome.UNKNOWN if sent else Outcome.RETRY
    if code in _TIMEOUTS:
        kind = "timeout" if sent else "connect_timeout"
    else:
        kind = _KINDS.get(code) or f"kafka_{error.name().strip('_').lower()}"
    return Result(
        outcome=outcome, kind=kind, sent=sent, answer=error.str().encode(), answer_content_type="text/plain"
    )
