"""The log on standard error: one line for each record, as text or JSON, with no credential."""

import json
import logging
import sys
from datetime import UTC, datetime
from enum import StrEnum

from scheduler.adapters.secrets import redact
from scheduler.model.text import printable


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message = printable(redact(record.getMessage()))
        line = f"{self.formatTime(record)} {record.levelname} {message}"
        return (
            f"{line}\n{redact(self.formatException(record.exc_info))}" if record.exc_info else line
        )


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "msg": redact(record.getMessage()),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["traceback"] = redact(self.formatException(record.exc_info))
        return json.dumps(entry)


def start_logging(log_format: LogFormat) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter() if log_format is LogFormat.JSON else TextFormatter())
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    logging.captureWarnings(True)
    sys.excepthook = lambda *error: logging.critical("crashed", exc_info=error)


def report_error(error: Exception) -> None:
    """The last line of a command that fails."""
    if any(isinstance(handler.formatter, JsonFormatter) for handler in logging.root.handlers):
        logging.error("%s", error)
    else:
        lines = redact(str(error)).split("\n")
        print("error: " + "\n".join(map(printable, lines)), file=sys.stderr)
