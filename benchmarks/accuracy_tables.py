"""The public tables of the accuracy benchmark, and how each is split into training and test rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.model_selection import train_test_split

DATA = Path(__file__).parents[2] / "shared" / "data"
TEST_SHARE = 0.25


def read(name, *left_out, **options):
    """Cells stay text, without the spaces around them, so that each library types the columns itself."""
    cells = pl.read_csv(DATA / name, infer_schema=False, **options).drop(left_out)
    return cells.select(pl.all().str.strip_chars().replace("", None)).filter(
        pl.any_horizontal(pl.all().is_not_null())
    )


def at_random(rows, table, seed):
    strata = rows[table.target].to_numpy() if table.positive_class else None
    parts = train_test_split(np.arange(len(rows)), test_size=TEST_SHARE, random_state=seed, stratify=strata)
    return [rows[part] for part in parts]


def late_in_the_month(rows, table, seed):
    late = pl.col("datetime").str.to_datetime().dt.day() >= 16
    return rows.filter(~late), rows.filter(late)


def as_published(parts, table, seed):
    return parts


@dataclass(frozen=True)
class Table:
    read: Callable
    target: str
    kind: str = "logistic"
    metric: str = "roc_auc"
    positive_class: str | None = None
    """Only the two-class tables have one, and only they are split with several seeds."""
    peers: tuple[str, ...] = ("boosting", "ebm")
    split: Callable = at_random
    options: dict = field(default_factory=dict)
    """linserve and the peers are all told these further fields of the training request."""

    @property
    def request(self):
        positive = {"positive_class": self.positive_class} if self.positive_class else {}
        return {"target": self.target, "kind": self.kind, **positive, **self.options}

    def write_split(self, folder, seed):
        """The result is the paths of two CSV files, of the training rows and of the test rows."""
        paths = folder / "train.csv", folder / "test.csv"
        for part, path in zip(self.split(self.read(), self, seed), paths, strict=True):
            part.write_csv(path)
        return paths


_BIKES = Table(
    lambda: read("accuracy/bikeshare.csv", "casual", "registered"),
    "count",
    "ridge",
    "rmse",
    split=late_in_the_month,
)
_DIAMONDS = Table(lambda: read("accuracy/diamonds.csv"), "price", "ridge", "rmse", peers=("boosting",))

TABLES = {
    "hmeq": Table(lambda: read("accuracy/hmeq.csv"), "Default", positive_class="1"),
    "churn": Table(lambda: read("accuracy/mlc_churn.csv"), "churn", positive_class="yes"),
    "taiwan": Table(
        lambda: read("accuracy/taiwan_cards.csv", "ID"), "default.payment.next.month", positive_class="1"
    ),
    "adult": Table(
        lambda: read("uploads/adult.test", skip_rows=1, has_header=False), "column_14", positive_class=">50K."
    ),
    "telco": Table(
        lambda: read("uploads/Telco-Customer-Churn.csv", "customerID"), "Churn", positive_class="Yes"
    ),
    "bank": Table(lambda: read("uploads/bank.csv", "duration", separator=";"), "y", positive_class="yes"),
    "german": Table(
        lambda: read("uploads/german.data", separator=" ", has_header=False), "column_20", positive_class="2"
    ),
    "bikes": _BIKES,
    "bikes-poisson": replace(_BIKES, kind="poisson"),
    "diamonds": _DIAMONDS,
    "diamonds-poisson": replace(_DIAMONDS, kind="poisson"),
    "ames": Table(lambda: read("uploads/house_prices_train.csv", "Id"), "SalePrice", "ridge", "rmse"),
    "banking77": Table(
        lambda: [read(f"accuracy/banking77_{part}.csv") for part in ("train", "test")],
        "category",
        "softmax",
        "accuracy",
        peers=("tfidf",),
        split=as_published,
        options={"features": ["text"]},
    ),
    "ohlsson": Table(
        lambda: read("accuracy/ohlsson.csv", "skadkost").filter(pl.col("duration").cast(float) > 0),
        "antskad",
        "poisson",
        "d2",
        peers=("glum",),
        options={"exposure": "duration", "categorical": ["zon", "mcklass", "bonuskl"]},
    ),
}
