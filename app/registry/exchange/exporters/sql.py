"""The SQL export is one SELECT for SQLite and PostgreSQL. Its subqueries give cells, scores and answers."""

from collections.abc import Sequence

import orjson

from app.core.errors import invalid
from app.registry.exchange.exporters.base import ExportOptions
from app.registry.exchange.exporters.sql_scores import Expressions, ScoreWriter
from models.decisions.policies.binary import BinaryPolicy
from models.decisions.policies.multiclass import MulticlassPolicy
from models.families.links import LINKS, Link
from models.kinds import default_policy
from models.model import Model
from models.sql import LARGEST_EXPONENT, case, identifier, literal, total

_FENCE = f"LIMIT {2**63 - 1} OFFSET 0"
"""This clause keeps the planner from pasting a subquery's expressions into each place that uses them."""


def export(model: Model, name: str | None, options: ExportOptions) -> str:
    """The query gives the `keep` columns, or else all the table's and the working ones, then the answers."""
    keep = options.keep
    writer = ScoreWriter(model, options.on_missing)
    scores = {f"linserve_score_{at}": writer.score(at) for at in range(len(model.intercept))}
    *steps, answers = _answers(model, list(scores), options.threshold)
    _refuse_clashes(keep or [input.name for input in model.encoder.inputs], answers)
    source = ".".join(map(identifier, options.table.split(".")))
    for columns in filter(None, [*writer.steps, scores, *steps]):
        source = f"(\n{_select(['t.*'], columns, source)} {_FENCE})"
    return _select([f"t.{identifier(name)}" for name in keep] or ["t.*"], answers, source) + "\n"


def _select(kept: Sequence[str], columns: Expressions, source: str) -> str:
    listed = [*kept, *(f"{expression} AS {identifier(name)}" for name, expression in columns.items())]
    return "SELECT " + ",\n  ".join(listed) + f"\nFROM {source} AS t"


def _refuse_clashes(kept: Sequence[str], answers: Expressions) -> None:
    taken = set(map(str.lower, answers))
    if clashes := [name for name in kept if name.lower() in taken]:
        detail = f"The column {clashes[0]!r} would hide the answer of that name. List others in `keep`."
        raise invalid("name_clash", detail)


def _answers(model: Model, scores: list[str], threshold: float | None) -> list[Expressions]:
    """The last of the returned steps has the answers, and any before it have what those need."""
    policy = default_policy(model.kind, model.classes)
    if policy is None:
        if threshold is not None:
            raise invalid("invalid_request", "A regression has no threshold.")
        return [{"prediction": _mean(model, scores[0])}]
    if threshold is None:
        assert isinstance(policy.threshold, float)
        threshold = policy.threshold
    if isinstance(policy, MulticlassPolicy):
        return _softmax(model, scores if scores[1:] else ["0.0", *scores], threshold)
    probabilities = [_probability(LINKS[model.link], score) for score in scores]
    flags = [f"{probability} >= {literal(threshold)}" for probability in probabilities]
    if isinstance(policy, BinaryPolicy):
        negative, positive = map(literal, model.classes)
        return [
            {
                "probability": probabilities[0],
                "prediction": case(flags[0], {"TRUE": positive, "FALSE": negative}),
            }
        ]
    names = (literal("," + orjson.dumps(label).decode()) for label in model.classes)
    flagged = " || ".join(
        case(f, {"TRUE": name, "FALSE": "''"}) for f, name in zip(flags, names, strict=True)
    )
    return [_by_class(model, probabilities) | {"prediction": f"'[' || substr({flagged}, 2) || ']'"}]


def _mean(model: Model, score: str) -> str:
    if not model.traits.has_log_link:
        return score
    is_scorable = f"{score} < {model.family.largest_score}"
    return case("", {f"{score} < {-LARGEST_EXPONENT}": "0.0", is_scorable: f"exp({score})"})


def _probability(link: Link, score: str) -> str:
    low, high = link.sql_range
    return case("", {f"{score} < {low}": "0.0", f"{score} > {high}": "1.0"}, link.probability_sql(score))


def _odds_against_best(score: str) -> str:
    difference = f"{score} - linserve_best"
    return case("", {f"{difference} < {-LARGEST_EXPONENT}": "0.0"}, f"exp({difference})")


def _softmax(model: Model, scores: list[str], threshold: float) -> list[Expressions]:
    # The databases disagree on the name of "the greatest of these", but not on the aggregate.
    others = ", ".join(f"({score})" for score in scores[1:])
    best = f"(SELECT max(score) FROM (SELECT {scores[0]} AS score UNION ALL VALUES {others}) AS scores)"
    odds = [_odds_against_best(score) for score in scores]
    probabilities = [f"{each} * linserve_confidence" for each in odds]
    winner = case("linserve_best", dict(zip(scores, map(literal, model.classes), strict=True)))
    answers = _by_class(model, probabilities) | (
        {"probability": probabilities[1]} if len(scores) == 2 else {}
    )
    answers["prediction"] = case("", {f"linserve_confidence >= {literal(threshold)}": winner})
    return [{"linserve_best": best}, {"linserve_confidence": f"1 / ({total(odds)})"}, answers]


def _by_class(model: Model, probabilities: Sequence[str]) -> Expressions:
    return {
        f"probability_{label}": probability
        for label, probability in zip(model.classes, probabilities, strict=True)
    }
