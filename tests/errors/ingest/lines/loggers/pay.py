import logging
import sys

import ecs_logging
import structlog
from loguru import logger
from pythonjsonlogger.json import JsonFormatter

IDS = {"user_id": "u1", "trace_id": "4bf92f3577b34da6a3ce929d0e0e4736", "service": "pay"}


def charge():
    raise ValueError("no funds")


def standard(formatter):
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(formatter)
    logging.basicConfig(level="INFO", handlers=[handler], force=True)
    return logging.LoggerAdapter(logging.getLogger("billing.cards"), IDS)


def structured(exceptions):
    steps = structlog.processors
    processors = [steps.add_log_level, steps.TimeStamper("iso"), exceptions, steps.JSONRenderer()]
    return structlog.wrap_logger(None, processors, **IDS)


def serialized():
    logger.remove()
    logger.add(sys.stdout, serialize=True, diagnose=False)
    return logger.bind(**IDS)


frames = structlog.tracebacks.ExceptionDictTransformer(show_locals=False)
log = {
    "python-json-logger": lambda: standard(JsonFormatter("%(asctime)s %(name)s %(levelname)s %(message)s")),
    "ecs-logging": lambda: standard(ecs_logging.StdlibFormatter()),
    "structlog": lambda: structured(structlog.processors.format_exc_info),
    "structlog-frames": lambda: structured(structlog.processors.ExceptionRenderer(frames)),
    "loguru": serialized,
}[sys.argv[1]]()
log.info("started")
log.warning("slow")
try:
    charge()
except ValueError:
    log.exception("charge failed")
