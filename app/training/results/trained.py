"""A finished fit is kept together with all that led to it, and gives the model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.training.planning.columns import Columns
from app.training.planning.training import Plan
from app.training.rows.encoding import Encoded
from app.training.rows.learning import TrainingSample
from app.training.rows.splitting import TrainTestSplit
from models.arrays import Floats
from models.families.links import DEFAULT_LINK
from models.fitting.result import Fit
from models.kinds import Target
from models.model import Model, Scaler


@dataclass(frozen=True)
class Trained:
    plan: Plan
    split: TrainTestSplit
    encoded: Encoded
    sample: TrainingSample
    fitted: Fit

    @cached_property
    def model(self) -> Model:
        plan = self.plan
        fitted = self.fitted
        class_weights = np.empty(0) if fitted.class_weights is None else fitted.class_weights
        return Model(
            kind=plan.kind,
            target=plan.targets if plan.traits.target is Target.MULTILABEL else plan.targets[0],
            encoder=self.encoded.encoder,
            scaler=Scaler(tuple(fitted.mean.tolist()), tuple(fitted.scale.tolist())),
            weights=np.ascontiguousarray(fitted.weights.T),
            intercept=tuple(fitted.intercept.tolist()),
            averages=tuple(self.encoded.means.tolist()),
            classes=self.split.classes,
            link=plan.request.link or DEFAULT_LINK,
            class_weights=tuple(class_weights.tolist()),
            converged=bool(fitted.converged),
            target_spelling=Columns(plan.dataset).find(plan.targets[0], "target").spelling,
            power=plan.request.power,
            exposure=plan.request.exposure,
            monotone=plan.request.monotone or {},
        )

    def scores(self, sample: TrainingSample) -> Floats:
        return self.model.scores(sample.reading.cells, texts=sample.reading.texts)

    def weights(self, sample: TrainingSample) -> Floats:
        """The fit gave the rows these [labels, rows] weights, which include those of their classes."""
        targets = np.atleast_2d(sample.rows.actual.T)
        weights = np.ones(targets.shape) * (1.0 if sample.rows.weights is None else sample.rows.weights)
        if self.fitted.class_weights is None:
            return weights
        table = self.model.family.class_weight_table(self.fitted.class_weights)
        return np.asarray(weights * np.take_along_axis(table, targets.astype(np.intp), axis=1))

    def derivatives(self, sample: TrainingSample) -> tuple[Floats, Floats]:
        """These are the weighted loss's [outputs, rows] gradients and expected curvatures, by the scores."""
        targets = np.atleast_2d(sample.rows.actual.T)
        scores = np.ascontiguousarray(self.scores(sample).T).reshape(len(targets), -1, len(sample.rows))
        rows = self.model.family.information(scores, np.asarray(targets, float))
        weights = self.weights(sample)[:, None]
        return np.concatenate(rows.gradient * weights), np.concatenate(rows.hessian * weights)
