"""These functions print datasets and models."""

from collections import Counter
from collections.abc import Iterable

from app.cli.kinds import has_positive_class
from app.cli.service import Document
from app.cli.terminal import format_value, local_time, say, table

_CLASS_METRICS = ("roc_auc", "average_precision", "log_loss", "accuracy", "precision", "recall", "f1")
_METRICS = ("rows", *_CLASS_METRICS, "d2", "deviance", "r2", "rmse", "mae")
"""A report shows those of these that the model has."""
_SPLIT_TITLES = {"train": "training", "cv": "cross-validation", "test": "test"}
_ROWS_SHOWN = 8
"""A report shows only this many of the inputs and of the terms, so that it fits on one screen."""


def dataset(dataset: Document) -> None:
    types = Counter(column["type"] for column in dataset["columns"])
    columns = ", ".join(f"{count} {type}" for type, count in types.most_common())
    say(f"Dataset {dataset['id']}: {dataset['rows']:,} rows and {types.total()} columns ({columns})")
    warnings(dataset["warnings"])


def model(model: Document) -> None:
    positive = f" = {format_value(model['classes'][1])}" if has_positive_class(model["kind"]) else ""
    subject = f" for {_target(model)}{positive}" if model["target"] else ""
    say(f"Model {model['id']}: {model['kind']}{subject}, from {len(model['inputs'])} inputs", "bold")
    _provenance(model)
    _importance(model.get("importance") or [])
    if model["request"].get("terms") != "auto":  # One knot of a curve says little by itself.
        _coefficients(model["coefficients"])
    _metrics(model)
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
        message = notice["message"].replace('`"terms": "auto"`', "--auto")
        say(f"Warning: {message}", "yellow")


def _target(model: Document) -> str | None:
    return ", ".join(model["target"]) if isinstance(model["target"], list) else model["target"]


def _provenance(model: Document) -> None:
    fit = model["fit"]
    if name := next((name for name in ("alpha", "C") if fit[name]), None):
        say(f"Penalised with {name} = {format_value(fit[name])}")
    if model.get("exposure"):
        say(f"The prediction is a rate times {model['exposure']}")
    if model.get("pairs"):
        say(f"Pairs: {', '.join(map(' × '.join, model['pairs']))}")
    if calibration := fit.get("calibration"):
        source = calibration.get("dataset") or f"the feedback of {calibration['deployment']}"
        slope, intercept = (format_value(calibration[name]) for name in ("slope", "intercept"))
        say(f"Calibrated from {calibration['model']} on {source}: slope {slope}, intercept {intercept}")


def _metrics(model: Document) -> None:
    measured = {
        title: model["metrics"][split] for split, title in _SPLIT_TITLES.items() if model["metrics"][split]
    }
    if measured:
        names = [name for name in _METRICS if all(name in each for each in measured.values())]
        say()
        table(["", *measured], ([name, *(each[name] for each in measured.values())] for name in names))


def _importance(inputs: list[Document]) -> None:
    if inputs:
        heading = f"most important of {len(inputs):,} inputs" if len(inputs) > _ROWS_SHOWN else "input"
        say()
        table([heading, "importance"], ([each["input"], each["importance"]] for each in inputs[:_ROWS_SHOWN]))


def _coefficients(coefficients: list[Document]) -> None:
    terms = [each for each in coefficients if each["term"] != "(intercept)" and each["estimate"]]
    shown = sorted(terms, key=lambda each: -abs(each["standardized"]))[:_ROWS_SHOWN]
    if not shown:
        return
    titles = {"output": "output"} if len({each["output"] for each in coefficients}) > 1 else {}
    titles |= {name: name for name in ("estimate", "std_error", "p_value")}
    # One unit may be far more than a number ever moves, so its odds ratio is for one standard deviation.
    if any(each["standardized"] != each["estimate"] for each in shown):
        titles |= {"standardized": "standardized", "standardized_odds_ratio": "odds ratio for 1 SD"}
    else:
        titles |= {"odds_ratio": "odds ratio"}
    titles |= {"standardized_odds_ratio_ci": "95% interval"}
    names = [name for name in titles if any(each.get(name) is not None for each in shown)]
    heading = f"strongest of {len(terms):,} nonzero terms" if len(terms) > len(shown) else "term"
    say()
    table(
        [heading, *(titles[name] for name in names)],
        ([each["term"], *(_cell(each[name]) for name in names)] for each in shown),
    )


def _cell(figure: object) -> object:
    return " to ".join(map(format_value, figure)) if isinstance(figure, list) else figure
