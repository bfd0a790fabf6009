"""These functions print datasets and models."""

from collections import Counter
from collections.abc import Iterable

from app.cli.kinds import has_positive_class
from app.cli.service import Document
from app.cli.terminal import format_value, local_time, say, table

_METRICS = ("roc_auc", "average_precision", "log_loss", "accuracy", "precision", "recall", "f1")
_REGRESSION_METRICS = ("r2", "rmse", "mae")
_SPLIT_TITLES = {"train": "training", "cv": "cross-validation", "test": "test"}
_TERMS_SHOWN = 10
"""A report shows only this many of the largest coefficients, so that it fits on one screen."""


def dataset(dataset: Document) -> None:
    types = Counter(column["type"] for column in dataset["columns"])
    columns = ", ".join(f"{count} {type}" for type, count in types.most_common())
    say(f"Dataset {dataset['id']}: {dataset['rows']:,} rows and {types.total()} columns ({columns})")
    warnings(dataset["warnings"])


def model(model: Document) -> None:
    positive = f" = {format_value(model['classes'][1])}" if has_positive_class(model["kind"]) else ""
    subject = f" for {_target(model)}{positive}" if model["target"] else ""
    say(f"Model {model['id']}: {model['kind']}{subject}, from {len(model['inputs'])} inputs", "bold")
    if name := next((name for name in ("alpha", "C") if model["fit"][name]), None):
        say(f"Penalised with {name} = {format_value(model['fit'][name])}")
    _metrics(model)
    _coefficients(model["coefficients"])
    if model["warnings"]:
        say()
    warnings(model["warnings"])


def listing(models: list[Document]) -> None:
    def row(model: Document) -> list[object]:
        score = model["score"] and "{metric} {0} ({on})".format(
            format_value(model["score"]["value"]), **model["score"]
        )
        return [
            model["id"],
            model["name"],
            model["kind"],
            _target(model),
            score,
            local_time(model["created_at"]),
        ]

    table(["id", "name", "kind", "target", "score", "made"], map(row, models))


def warnings(notices: Iterable[Document]) -> None:
    for notice in notices:
        say(f"Warning: {notice['message']}", "yellow")


def _target(model: Document) -> str | None:
    return ", ".join(model["target"]) if isinstance(model["target"], list) else model["target"]


def _metrics(model: Document) -> None:
    measured = {
        title: model["metrics"][split] for split, title in _SPLIT_TITLES.items() if model["metrics"][split]
    }
    if measured:
        names = ("rows", *(_METRICS if model["classes"] else _REGRESSION_METRICS))
        say()
        table(["", *measured], ([name, *(each[name] for each in measured.values())] for name in names))


def _coefficients(coefficients: list[Document]) -> None:
    terms = [each for each in coefficients if each["term"] != "(intercept)" and each["estimate"]]
    shown = sorted(terms, key=lambda each: -abs(each["standardized"]))[:_TERMS_SHOWN]
    figures = ["estimate", "standardized", "odds_ratio", "std_error", "p_value"]
    has_several_outputs = len({each["output"] for each in coefficients}) > 1
    names = ["output"] if has_several_outputs else []
    names += [name for name in figures if any(each[name] is not None for each in shown)]
    heading = f"strongest of {len(terms):,} nonzero terms" if len(terms) > len(shown) else "term"
    say()
    table([heading, *names], ([each["term"], *(each[name] for name in names)] for each in shown))
