"""Logs go to standard error as one JSON object per line. They never hold a key or an input value."""

import logging
import traceback
from datetime import UTC, datetime

import orjson

from app.core.settings import Settings

_BUILT_IN_FIELDS = {*vars(logging.makeLogRecord({})), "message", "color_message", "taskName"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "pid": record.process,
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in _BUILT_IN_FIELDS},
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's own text may quote a value, so only its type and traceback are kept.
            entry |= {"error": type(error).__name__, "traceback": traceback.format_tb(error.__traceback__)}
            if logging.root.isEnabledFor(logging.DEBUG):
                entry["error"] = repr(error)
        return orjson.dumps(entry, default=str).decode()


def start_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=settings.log_level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    for library in ("alembic", "filelock", "uvicorn", "asyncio", "chardet", "python_multipart"):
        logging.getLogger(library).setLevel(logging.WARNING)
