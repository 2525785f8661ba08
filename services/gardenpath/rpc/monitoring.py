"""What an operator sees: a line of JSON and some Prometheus metrics for each call. Neither holds a request's text."""

import json
import logging
from datetime import UTC, datetime

import prometheus_client

_log = logging.getLogger("gardenpath.calls")
_seconds = prometheus_client.Histogram(
    "gardenpath_call_seconds",
    "How long calls took.",
    ["method", "code"],
    buckets=(0.005, 0.02, 0.1, 0.5, 2, 10, 60, 600),
)


def record_call(method: str, user: str, code: str, seconds: float) -> None:
    _seconds.labels(method, code).observe(seconds)
    _log.info("call", extra={"fields": {"method": method, "user": user, "code": code, "seconds": round(seconds, 4)}})


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("gardenpath").setLevel(logging.INFO)


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname, "message": record.getMessage()}
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line | getattr(record, "fields", {}))
