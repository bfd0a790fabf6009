"""A finished fit is kept together with all that led to it, and gives the model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.training.planning.columns import Columns
from app.training.planning.training import Plan
from app.training.rows.encoding import Encoded
from app.training.rows.splitting import TrainTestSplit
from models.families.links import DEFAULT_LINK
from models.fitting.result import Fit
from models.kinds import Target
from models.model import Model, Scaler


@dataclass(frozen=True)
class Trained:
    plan: Plan
    split: TrainTestSplit
    encoded: Encoded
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
        )
