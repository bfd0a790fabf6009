"""The batch job: a dataset's rows, a block at a time, each with its answer or the reason why it has none."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import orjson
import polars as pl

from app.core import files
from app.core.errors import not_found
from app.datasets import parquet
from app.datasets import store as datasets
from app.datasets.schemas import Dataset
from app.deployments import store
from app.deployments.batches import result_name
from app.jobs.task import Outcome, Task
from app.registry import store as registry
from app.training.columns import magnitude
from models.arrays import Floats
from models.decision import UNDECIDED, Decision
from models.errors import Notice
from models.scoring import Fault, Scorer

_CELLS_A_BLOCK = 4_000_000

_TOLERATED = {
    "missing_value": "{name!r} was missing in {rows:,} rows, and took its training average.",
    "unseen_level": "{name!r} had a level unseen in training in {rows:,} rows, scored as the average one.",
}

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_PLAIN_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def score_batch(task: Task) -> Outcome:
    request = task.request
    with task.database.read() as connection:
        now = store.current(connection, request["deployment"])
        if now.id != request["deployment_id"]:
            raise not_found("deployment", now.name)
        version = store.earlier(connection, now, request["revision"])
        model = registry.load(connection, version.model)
        dataset = datasets.get(connection, request["dataset"])
    scorer = Scorer(model, version.on_missing, version.on_unseen)
    table = datasets.table_path(task.settings.data_dir, dataset.id)
    names = [input.name for input in model.encoder.inputs]
    size = max(1, _CELLS_A_BLOCK // (len(names) + len(model.encoder.products) + len(model.classes)))

    parts: list[Path] = []
    errors, tolerated = 0, Counter[tuple[str, str]]()
    for block in parquet.blocks(table, names, size):
        scores, refused, excused = scorer.score(scorer.reader.columns(block))
        answers = _answers(version.decision, model.predict(scores), _errors(len(scores), refused))
        parts.append(task.scratch / f"part-{len(parts)}.parquet")
        answers.write_parquet(parts[-1], compression="lz4", statistics=False)
        errors += answers["error"].count()
        tolerated.update({(fault.code, fault.input.name): len(fault.rows) for fault in excused})
        task.progress(0.5 * min(len(parts) * size / dataset.rows, 1))
    _write_results(_rows(table, dataset), parts, task.scratch)

    warnings = [
        asdict(Notice(code, _TOLERATED[code].format(name=name, rows=rows), (name,)))
        for (code, name), rows in tolerated.items()
    ]
    result = {"model": version.model, "revision": version.revision, "threshold": version.threshold}
    result |= {"rows": dataset.rows, "errors": errors, "warnings": warnings}
    return Outcome(result, folder=files.folder(task.settings, "jobs", task.id))


def _errors(rows: int, refused: Sequence[Fault]) -> pl.Series:
    """The first fault of each row. Many rows may hold one bad value, which is described once."""
    texts: list[str | None] = [None]
    codes = np.zeros(rows, np.uint32)
    for fault in reversed(refused):
        places: dict[object, int] = {}
        for row in fault.rows.tolist():
            value = fault.reading.sent(row, fault.position) if fault.code != "missing_value" else None
            if value not in places:
                places[value] = len(texts)
                texts.append(fault.describe(row))
            codes[row] = places[value]
    return pl.Series("error", texts, pl.String).gather(codes)


def _answers(decision: Decision | None, predicted: Floats, errors: pl.Series) -> pl.DataFrame:
    if decision is None:
        columns = {"prediction": pl.Series(predicted)}
    else:
        columns = {"prediction": _predictions(decision, predicted)}
        for label, probabilities in zip(decision.classes, predicted.T, strict=True):
            spelt = label if isinstance(label, str) else orjson.dumps(label).decode()
            columns[f"probability_{spelt}"] = pl.Series(probabilities)
    return pl.DataFrame(columns).select(pl.when(errors.is_null()).then(pl.all())).with_columns(errors)


def _predictions(decision: Decision, predicted: Floats) -> pl.Series:
    verdicts, labels = decision.decide(predicted), pl.Series(decision.classes, strict=False)
    if decision.kind == "multilabel":
        return pl.Series(decision.name(verdicts), dtype=pl.List(labels.dtype))
    return labels.gather(pl.Series(verdicts.astype(np.int32)).replace(UNDECIDED, None))


def _rows(table: Path, dataset: Dataset) -> pl.LazyFrame:
    """Numbers are stored as floats, but whoever joins on an id wants 1001 back, not 1001.0."""
    whole = [
        column.whole and column.type == "number" and magnitude(column) < 2**53 for column in dataset.columns
    ]
    return pl.scan_parquet(table, glob=False).with_columns(
        pl.nth(at).cast(pl.Int64) for at in np.flatnonzero(whole).tolist()
    )


def _write_results(rows: pl.LazyFrame, parts: Sequence[Path], folder: Path) -> None:
    """Serving workers cannot convert one format to the other, so both are written here."""
    answers = pl.scan_parquet(list(parts), glob=False)
    rows = _renamed(rows, _apart(rows.collect_schema(), answers.collect_schema(), "input_"))
    whole = pl.concat([rows, answers], how="horizontal")
    pl.collect_all(
        [
            whole.sink_parquet(folder / result_name("parquet"), compression="lz4", lazy=True),
            _for_spreadsheets(whole).sink_csv(folder / result_name("csv"), lazy=True),
        ]
    )
    for part in parts:
        part.unlink()


def _for_spreadsheets(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front, in the header too."""
    schema = frame.collect_schema()
    cells = [_inert(pl.nth(at), dtype) for at, dtype in enumerate(schema.dtypes())]
    header = pl.DataFrame([schema.names()]).select(_inert(pl.nth(0), pl.String())).to_series()
    return frame.select(cell.alias(name) for cell, name in zip(cells, _apart(header, (), "'"), strict=True))


def _inert(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.List:
        return pl.struct(column.alias("l")).struct.json_encode().str.slice(5).str.head(-1)
    if dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = column.cast(pl.String)
    return (
        pl.when(text.str.contains(_FORMULA) & ~text.str.contains(_PLAIN_NUMBER))
        .then("'" + text)
        .otherwise(text)
    )


def _renamed(frame: pl.LazyFrame, names: Sequence[str]) -> pl.LazyFrame:
    """By position, because Polars takes a name like "*" or "^a$" for a pattern."""
    return frame.select(pl.nth(at).alias(name) for at, name in enumerate(names))


def _apart(names: Iterable[str], taken: Iterable[str], prefix: str) -> list[str]:
    """The names, each with as many prefixes as make it differ from the others and from those taken."""
    used, unique = set(taken), []
    for name in names:
        while name in used:
            name = prefix + name
        used.add(name)
        unique.append(name)
    return unique
