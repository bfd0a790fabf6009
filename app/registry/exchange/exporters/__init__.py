"""An exporter writes a model in one format. A new one is a file here and a row of `EXPORTERS`."""

from app.registry.exchange.exporters import json, sql
from app.registry.exchange.exporters.base import Exporter

EXPORTERS = {
    "json": Exporter("application/json", json.export),
    "sql": Exporter("text/plain", sql.export),
}
