"""The JSON export holds all that predictions depend on, so another server imports it to the same answers."""

from app.registry.exchange.exporters.base import ExportOptions
from app.registry.exchange.schemas import Exported
from app.registry.store import FORMAT
from models.model import Model


def export(model: Model, name: str | None, options: ExportOptions) -> str:
    document = Exported.model_construct(format="linserve", version=FORMAT, name=name, model=model)
    return document.model_dump_json(exclude={"check"})
