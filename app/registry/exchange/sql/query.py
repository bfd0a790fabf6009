"""A model as one SELECT for SQLite and PostgreSQL: cells → scores → answers, each a subquery of the next."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import orjson

from app.core.errors import invalid
from app.registry.exchange.sql.cells import cell
from app.registry.exchange.sql.links import odds_against, probability
from app.registry.exchange.sql.text import case, identifier, literal, total
from models.decisions.policies.binary import BinaryPolicy
from models.decisions.policies.multiclass import MulticlassPolicy
from models.features.encoder import Encoder
from models.features.products import Factor
from models.kinds import default_policy
from models.model import Model
from models.scoring import OnMissing

Columns: TypeAlias = dict[str, str]
"""Expressions by name."""

_MOST_COLUMNS = 1200
"""PostgreSQL allows 1,664 in a SELECT, and the table has more than the model's inputs."""
_FENCE = f"LIMIT {2**63 - 1} OFFSET 0"
"""Keeps the planner from pasting a subquery's expressions into each place that uses them."""


def select(
    model: Model, table: str, keep: Sequence[str], threshold: float | None, on_missing: OnMissing
) -> str:
    """Its columns are `keep`, or without that all the table's and the working ones, and then the answers."""
    shared, cells = _cells(model, on_missing)
    scores = {f"linserve_score_{at}": _score(model, at, cells) for at in range(len(model.intercept))}
    *steps, answers = _answers(model, list(scores), threshold)
    _refuse_clashes(keep or [input.name for input in model.encoder.inputs], answers)
    source = ".".join(map(identifier, table.split(".")))
    for columns in filter(None, [shared, scores, *steps]):
        source = f"(\n{_select(['t.*'], columns, source)} {_FENCE})"
    return _select([f"t.{identifier(name)}" for name in keep] or ["t.*"], answers, source) + "\n"


def _select(kept: Sequence[str], columns: Columns, source: str) -> str:
    listed = [*kept, *(f"{expression} AS {identifier(name)}" for name, expression in columns.items())]
    return "SELECT " + ",\n  ".join(listed) + f"\nFROM {source} AS t"


def _refuse_clashes(kept: Sequence[str], answers: Columns) -> None:
    taken = set(map(str.lower, answers))
    if clashes := [name for name in kept if name.lower() in taken]:
        detail = f"The column {clashes[0]!r} would hide the answer of that name. List others in `keep`."
        raise invalid("name_clash", detail)


def _cells(model: Model, on_missing: OnMissing) -> tuple[Columns, list[str]]:
    """Cells that are used again and again become columns, as far as there is room."""
    encoder, outputs = model.encoder, len(model.intercept)
    cells = [cell(input, on_missing) for input in encoder.inputs]
    uses = Counter(factor.input for product in encoder.products for factor in product)
    uses.update(range(len(cells)) if outputs > 1 else ())
    shared = {}
    for at, _ in uses.most_common(max(_MOST_COLUMNS - len(cells) - 2 * outputs, 0)):
        shared[f"linserve_cell_{at}"], cells[at] = cells[at], f"linserve_cell_{at}"
    return shared, cells


def _score(model: Model, output: int, cells: Sequence[str]) -> str:
    encoder = model.encoder
    terms = [literal(model.intercept[output])]
    slopes = model.slopes[output].tolist()
    for term, slope, mean in zip(encoder.dense_terms, slopes, model.scaler.mean, strict=True):
        value = " * ".join(_factor(encoder, factor, cells[factor.input]) for factor in term)
        # Centring before weighing keeps the digits of a number far from zero, such as a time.
        terms.append(f"{literal(slope)} * ({value} - {literal(mean)})")
    for (at, category), start in zip(encoder.categories.items(), model.level_offsets.tolist(), strict=True):
        weights = model.level_weights[start : start + len(category.levels) + 1, output].tolist()
        terms.append(_by_level(cells[at], dict(enumerate(weights))))
    return f"CAST({total(terms)} AS DOUBLE PRECISION)"


def _factor(encoder: Encoder, factor: Factor, cell: str) -> str:
    if factor.level is None:
        return cell if factor.power == 1 else f"power({cell}, {factor.power})"
    shares = encoder.categories[factor.input].shares
    # A level that is refused leaves its own term NULL, and so the whole score.
    return _by_level(cell, {factor.level: 1.0, len(shares): shares[factor.level]}, "0.0")


def _by_level(cell: str, values: Mapping[int, float], otherwise: str = "NULL") -> str:
    return case(cell, {str(code): literal(value) for code, value in values.items()}, otherwise)


def _answers(model: Model, scores: list[str], threshold: float | None) -> list[Columns]:
    """The answers, after any steps that they need."""
    policy = default_policy(model.kind, model.classes)
    if policy is None:
        if threshold is not None:
            raise invalid("invalid_request", "A regression has no threshold.")
        return [{"prediction": scores[0]}]
    if threshold is None:
        assert isinstance(policy.threshold, float)
        threshold = policy.threshold
    if isinstance(policy, MulticlassPolicy):
        return _softmax(model, scores if scores[1:] else ["0.0", *scores], threshold)
    chances = [probability(model.link, score) for score in scores]
    flags = [f"{chance} >= {literal(threshold)}" for chance in chances]
    if isinstance(policy, BinaryPolicy):
        negative, positive = map(literal, model.classes)
        return [
            {"probability": chances[0], "prediction": case(flags[0], {"TRUE": positive, "FALSE": negative})}
        ]
    names = (literal("," + orjson.dumps(label).decode()) for label in model.classes)
    flagged = " || ".join(
        case(f, {"TRUE": name, "FALSE": "''"}) for f, name in zip(flags, names, strict=True)
    )
    return [_by_class(model, chances) | {"prediction": f"'[' || substr({flagged}, 2) || ']'"}]


def _softmax(model: Model, scores: list[str], threshold: float) -> list[Columns]:
    # The databases disagree on the name of "the greatest of these", but not on the aggregate.
    others = ", ".join(f"({score})" for score in scores[1:])
    best = f"(SELECT max(score) FROM (SELECT {scores[0]} AS score UNION ALL VALUES {others}) AS scores)"
    odds = [odds_against(score, "linserve_best") for score in scores]
    chances = [f"{each} * linserve_confidence" for each in odds]
    winner = case("linserve_best", dict(zip(scores, map(literal, model.classes), strict=True)))
    answers = _by_class(model, chances) | ({"probability": chances[1]} if len(scores) == 2 else {})
    answers["prediction"] = case("", {f"linserve_confidence >= {literal(threshold)}": winner})
    return [{"linserve_best": best}, {"linserve_confidence": f"1 / ({total(odds)})"}, answers]


def _by_class(model: Model, chances: Sequence[str]) -> Columns:
    return {f"probability_{label}": chance for label, chance in zip(model.classes, chances, strict=True)}
