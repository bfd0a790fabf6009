"""A loaded model is a model in a worker's memory, with estimates of its size and of a request's cost."""

from functools import cache, cached_property, partial

import orjson

from app.core.errors import Problem
from app.core.settings import MiB
from models.evaluation.drift import Baseline
from models.evaluation.explanation import Explainer
from models.features.reading import Reader
from models.kinds import default_policy
from models.model import Model
from models.scoring import Scorer

# A model takes about so many bytes for each of these.
_INPUT_BYTES = 1200
_BIN_BYTES = 100
_TERM_BYTES = 300
_COPIES_OF_WEIGHTS = 2

_NUMBER_BYTES = 25
"""A float takes at most so many bytes in JSON, with its comma."""
_EXPLANATION_BYTES = 70
"""An explanation takes so many bytes beside its output's name and its contributions."""
_MOST_ANSWER_BYTES = 32 * MiB
_MOST_TERMS = 8_000_000
"""Rows × the terms that a row has. A small body can ask a model of high degree for a great many."""

# A row takes about so many nanoseconds for each of these.
_ROW_NANOSECONDS = 200
_TERM_NANOSECONDS = 5
_BASIS_NANOSECONDS = 40
_DATE_NANOSECONDS = 8000
_TEXT_NANOSECONDS = 2_000_000  # The longest text that is read takes this long.
_ANSWER_BYTE_NANOSECONDS = 4
_FAULT_NANOSECONDS = 10_000
_QUICK_NANOSECONDS = 12_000_000
"""A request that should take no longer is answered on the event loop."""


class LoadedModel:
    """A model's deployments share one of these. Making it takes long for a wide model, so use a thread."""

    def __init__(self, model: Model) -> None:
        encoder = model.encoder
        self.model = model
        self.baseline = Baseline(encoder.inputs)
        self.scorer = cache(partial(Scorer, model, reader=Reader(encoder.inputs)))
        """This gives the scorer for a deployment's `on_missing` and `on_unseen`."""
        model.scores(encoder.fills[None])  # This has the model lay out its weights.

        inputs = len(encoder.inputs)
        bins = len(self.baseline.training_shares.shares)
        self.size = inputs * _INPUT_BYTES + bins * _BIN_BYTES + encoder.width * _TERM_BYTES
        self.size += _COPIES_OF_WEIGHTS * model.weights.nbytes

        policy = default_policy(model.kind, model.classes)
        labels = [len(orjson.dumps(label)) + 1 for label in model.classes] or [0]
        label_bytes = sum(labels) if policy and policy.per_label else max(labels)
        self._row_bytes = _NUMBER_BYTES * len(labels) + label_bytes
        names = len(orjson.dumps([input.name for input in encoder.inputs]))
        parts = _NUMBER_BYTES * (inputs + len(encoder.products) + len(encoder.splines))
        self._explained_bytes = len(model.intercept) * (_EXPLANATION_BYTES + max(labels) + names + parts)
        self._spare_nanoseconds = _QUICK_NANOSECONDS - inputs * _FAULT_NANOSECONDS
        self._row_nanoseconds = _ROW_NANOSECONDS + self._terms_per_row * _TERM_NANOSECONDS
        self._row_nanoseconds += (
            encoder.basis_entries * _BASIS_NANOSECONDS + len(encoder.texts) * _TEXT_NANOSECONDS
        )
        self._row_nanoseconds += sum(input.takes_dates for input in encoder.inputs) * _DATE_NANOSECONDS

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.model)

    def answer_bytes(self, rows: int, explain: bool) -> int:
        """The most that the answer can take. A request that asks too much is refused here."""
        row_bytes = self._row_bytes + self._explained_bytes if explain else self._row_bytes
        if rows > 1:
            most = max(min(_MOST_ANSWER_BYTES // row_bytes, _MOST_TERMS // self._terms_per_row), 1)
            if rows > most:
                verb = "explains" if explain else "takes"
                detail = f"This model {verb} {most} rows a request. Send fewer, or start a batch job."
                raise Problem(413, "too_many_rows", detail)
        return rows * row_bytes

    def is_quick(self, rows: int, answer_bytes: int) -> bool:
        """The estimate allows for a fault in every input."""
        return (
            rows * self._row_nanoseconds + answer_bytes * _ANSWER_BYTE_NANOSECONDS < self._spare_nanoseconds
        )

    @cached_property
    def _terms_per_row(self) -> int:
        return max(len(self.model.encoder.dense_terms) + self.model.encoder.basis_entries, 1)
