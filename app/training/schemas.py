"""These schemas say what may be asked of a training job or an evaluation."""

from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, ConfigDict, Field, StrictBool, StrictFloat, StrictInt, model_validator

from app.core.schemas import Body, Words
from models.families.links import LinkName
from models.families.tweedie import POWERS
from models.features.number import HIGHEST_POWER, Transform
from models.features.values import tidy
from models.kinds import Kind, PenaltyName
from models.model import Direction

_LARGEST = 1e100
_SMALLEST = 1e-100
"""Between these two, a penalty or a weight can be inverted and squared without overflow."""
_MOST_CANDIDATES = 1000
"""Each candidate penalty costs a fit for every fold."""
_MOST_DATASETS = 1000
MOST_PAIRS = 100
"""The time of a fit grows as the cube of its pairs, and those after the first few dozen add little."""


def _not_vanishing(number: float) -> float:
    if number < _SMALLEST:
        raise ValueError(f"should be at least {_SMALLEST}")
    return number


def _a_penalty(alpha: float) -> float:
    if not alpha:
        raise ValueError(
            "the solver cannot take 0 among candidates; list a small number such as 1e-8 instead"
        )
    return _not_vanishing(alpha)


Name: TypeAlias = Annotated[str, Field(max_length=2000)]
ColumnName: TypeAlias = Annotated[Name, AfterValidator(tidy)]
"""An upload tidies the names in a file's header, and a request may give them as they stood."""
Value: TypeAlias = StrictBool | StrictInt | StrictFloat | Name
Share: TypeAlias = Annotated[StrictFloat, Field(ge=0, le=1)]
Positive: TypeAlias = Annotated[StrictFloat, Field(gt=0, le=_LARGEST), AfterValidator(_not_vanishing)]
Alpha: TypeAlias = Annotated[StrictFloat, Field(ge=0, le=_LARGEST)]
Candidates: TypeAlias = Annotated[list[Positive], Field(min_length=1, max_length=_MOST_CANDIDATES)]
Alphas: TypeAlias = Annotated[
    list[Annotated[Alpha, AfterValidator(_a_penalty)]], Field(min_length=1, max_length=_MOST_CANDIDATES)
]
Interaction: TypeAlias = Annotated[list[ColumnName], Field(min_length=2, max_length=10)]


class Split(Body):
    """A split names either `group` or `time`.

    That column is an input only if `features` names it, or `auto` takes a date's parts."""

    group: ColumnName | None = Field(None, description="Rows that share a value here stay on one side.")
    time: ColumnName | None = Field(
        None, description="A date or a number. The latest rows are the test rows."
    )


class TrainingRequest(Body):
    """A field that the kind has no use for is refused. Null asks for the default, even with `like`."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "dataset": "ds_6540f1c2a8b3e4f7d91c0",
                    "target": "diagnosis",
                    "kind": "logistic",
                    "positive_class": "malignant",
                },
                {"dataset": "ds_6540f1c2a8b3e4f7d91c0", "target": "price", "kind": "lasso", "degree": 2},
                {"dataset": "ds_6540f1c2a8b3e4f7d91c0", "like": "mdl_6540f1c3b07d1a52e6f08"},
            ]
        }
    )

    dataset: Words | Annotated[list[Words], Field(min_length=1, max_length=_MOST_DATASETS)] = Field(
        description="A dataset, or several that are read as one."
    )
    target: ColumnName | Annotated[list[ColumnName], Field(min_length=1)] | None = Field(
        None, description="The column to predict; a list for `multilabel`. Required without `like`."
    )
    kind: Kind | None = Field(None, description="Required without `like`.")
    like: Words | None = Field(None, description="A model whose request and inputs fill in what is left out.")
    name: Words | None = Field(None, description="What to call the model.")

    terms: Literal["linear", "auto"] = Field(
        "linear",
        description="`auto` gives curves, parts of dates, words and pairs, and learns their penalties.",
    )
    max_pairs: Annotated[StrictInt, Field(ge=0, le=MOST_PAIRS)] | None = Field(
        None, description="With `auto`, the most pairs of inputs to add. Default: 60."
    )
    monotone: dict[ColumnName, Direction] | None = Field(
        None, description="The prediction never moves the other way as one of these numbers rises."
    )
    features: list[ColumnName] | None = Field(
        None, description="Default: all but identifiers; with `linear` terms, not dates or free text either."
    )
    exclude: list[ColumnName] | None = Field(None, description="Columns to leave out.")
    categorical: list[ColumnName] | None = Field(
        None, description="Numbers, dates or texts to treat as categories."
    )
    reference: dict[ColumnName, Value] | None = Field(
        None, description="The base level of a category, or of a softmax's target, in an unpenalised fit."
    )
    positive_class: Value | None = Field(
        None, description="For two classes. Inferred for 0/1, true/false and yes/no."
    )

    alpha: Alpha | Alphas | Literal["auto"] | None = Field(
        None, description='For penalised regressions, as in scikit-learn. Default: `"auto"`.'
    )
    penalty: PenaltyName | None = Field(None, description="For classifiers. Default: `l2`.")
    C: Positive | Candidates | Literal["auto"] | None = Field(
        None, description="For penalised classifiers, as in scikit-learn. Default: 1."
    )
    l1_ratio: Share | None = Field(None, description="For an elastic net. Default: 0.5.")
    link: LinkName | None = Field(None, description="For `logistic` and `multilabel`. Default: `logit`.")
    power: Annotated[StrictFloat, Field(ge=POWERS[0], le=POWERS[1])] | None = Field(
        None, description="For `tweedie`, whose variance grows as this power of the mean. Default: 1.5."
    )
    exposure: ColumnName | None = Field(
        None, description="For `poisson`, `gamma` and `tweedie`: a positive column that multiplies the mean."
    )
    class_weight: Literal["balanced"] | dict[Name, Positive] | None = Field(
        None, description="By label; a label left out weighs 1."
    )
    sample_weight: ColumnName | None = Field(None, description="A column of weights. 2 counts as two rows.")

    degree: StrictInt = Field(
        1, ge=1, le=HIGHEST_POWER, description="Highest power or product of the number columns."
    )
    interactions: list[Interaction] | None = Field(None, description="Columns to multiply.")
    transforms: dict[ColumnName, Transform] | None = Field(
        None, description="Applied before any power or product."
    )
    standardize: StrictBool = Field(True, description="Scale the number terms before the penalty.")
    fit_intercept: StrictBool = True

    solver: Literal["auto", "newton", "gradient_descent"] = "auto"
    learning_rate: Positive | None = Field(None, description="For `gradient_descent`, which it implies.")
    max_iter: Annotated[StrictInt, Field(ge=1, le=1_000_000)] | None = None

    test_size: Annotated[StrictFloat, Field(ge=0, lt=1)] | None = Field(
        None, description="The share of rows kept out of all that is fitted or chosen. Default: 0.2."
    )
    test_dataset: Words | None = Field(None, description="Test rows from another dataset instead.")
    split: Split | None = Field(None, description="Default: at random, stratified by class.")
    folds: StrictInt = Field(5, ge=0, le=100, description="Cross-validation on training rows; 0 for none.")
    seed: StrictInt = Field(0, ge=0, lt=2**63)
    refit: StrictBool = Field(
        False, description="After measuring, fit the stored model on the test rows too."
    )

    @property
    def dataset_ids(self) -> list[str]:
        return [self.dataset] if isinstance(self.dataset, str) else self.dataset

    def named_columns(self) -> set[str]:
        """The request asks for these columns by name."""
        split = self.split or Split()
        single = [self.sample_weight, self.exposure, split.group, split.time]
        single += [self.target] if isinstance(self.target, str) else self.target or []
        features = set(self.features or ()) - set(self.exclude or ())
        options = self.categorical, self.reference, self.transforms, self.monotone, *(self.interactions or ())
        return features.union((name for name in single if name is not None), *filter(None, options))

    @model_validator(mode="before")
    @classmethod
    def _null_is_the_default(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        optional = {name: field for name, field in cls.model_fields.items() if not field.is_required()}
        return given | {name: optional[name].default for name in optional if given.get(name, ...) is None}


class EvaluationRequest(Body):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"dataset": "ds_6540f1c2a8b3e4f7d91c0", "threshold": 0.3, "by": "region"}]
        }
    )

    dataset: Words = Field(description="Labelled rows, with the model's inputs.")
    threshold: Share | dict[Name, Share] | None = Field(
        None, description="As a deployment's. Default: 0.5, or 0 for a softmax."
    )
    by: ColumnName | None = Field(None, description="A column. Each of its levels gets metrics of its own.")
    target: ColumnName | None = Field(None, description="The column of outcomes, if not the model's target.")
