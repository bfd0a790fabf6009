"""Seeded tables, and short ways to fit and score them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from models.families.binomial import Binomial
from models.families.gaussian import Gaussian
from models.families.links import LINKS
from models.families.multilabel import Multilabel
from models.families.multinomial import Multinomial
from models.fitting.data.blocks import Block, InMemory
from models.fitting.fit import fit, held_out_scores
from models.fitting.penalties import Penalty
from models.fitting.specification import Specification


def specification(family, classes=2, link="logit", penalty="none", strength=1.0, l1_ratio=0.5, **options):
    """The family and the penalty are given by name, and the strength is read as scikit-learn would."""
    families = {
        "gaussian": Gaussian(),
        "binomial": Binomial(LINKS[link]),
        "multinomial": Multinomial(classes),
        "multilabel": Multilabel(LINKS[link], label_count=classes),
    }
    if penalty != "none":
        convention = "C" if family != "gaussian" else "ridge_alpha" if penalty == "l2" else "alpha"
        options["penalty"] = Penalty(strength, {"l2": 0.0, "l1": 1.0}.get(penalty, l1_ratio), convention)
    return Specification(families[family], **options)


@dataclass(frozen=True)
class Table:
    block: Block
    options: dict

    @classmethod
    def of(cls, family, dense, target, codes=None, weights=None, **options):
        dense = np.asarray(dense, dtype=float).reshape(len(target), -1)
        codes = np.empty((len(dense), 0), dtype=int) if codes is None else np.asarray(codes)
        weights = None if weights is None else np.asarray(weights, dtype=float)
        folds = np.arange(len(dense)) % options["folds"] if options.get("folds") else None
        return cls(Block(dense, codes, np.asarray(target), weights, folds), {"family": family, **options})

    @property
    def family(self):
        return self.options["family"]

    @property
    def spec(self):
        return specification(**self.options)

    def asking(self, **options):
        return replace(self, options=self.options | options)

    def holding(self, **fields):
        return replace(self, block=replace(self.block, **fields))

    def rows(self, index):
        return self.holding(
            **{name: part[index] for name, part in vars(self.block).items() if part is not None}
        )

    def fit(self):
        return fit(InMemory([self.block]), self.spec)

    def scores(self, fitted=None):
        fitted = fitted or self.fit()
        terms, *levels = np.split(fitted.weights, np.cumsum((len(fitted.mean), *self.spec.levels)))[:-1]
        looked_up = sum(weights[codes] for weights, codes in zip(levels, self.block.codes.T, strict=True))
        return fitted.intercept + (self.block.dense - fitted.mean) / fitted.scale @ terms + looked_up

    def held_out_scores(self, fitted):
        return held_out_scores(fitted, self.spec, self.block)

    def scaled(self, like=None):
        """The matrix that scikit-learn would be given: standardised as `like` is, with one-hot levels."""
        learnt, dense = (like or self).block, self.block.dense
        if self.spec.standardize:
            mean = np.average(learnt.dense, axis=0, weights=learnt.weights)
            deviation = np.sqrt(np.average((learnt.dense - mean) ** 2, axis=0, weights=learnt.weights))
            dense = (dense - mean * self.spec.fit_intercept) / deviation
        levels = (
            np.eye(count)[codes] for count, codes in zip(self.spec.levels, self.block.codes.T, strict=True)
        )
        return np.hstack((dense, *levels))


def made_up(family, rows=300, terms=6, levels=(), weighted=False, seed=0, **options):
    """Correlated columns of unlike offsets and scales, and a noisy target that depends on a few of them."""
    random = np.random.default_rng(seed)
    classes = options.setdefault("classes", 3)
    outputs = classes if family in ("multinomial", "multilabel") else 1
    plain = random.normal(size=(rows, terms)) + random.normal(size=(rows, 1))
    codes = random.integers(0, levels, size=(rows, len(levels))) if levels else None
    signal = plain[:, :4] @ random.normal(size=(min(terms, 4), outputs)) * 0.6
    for count, column in zip(levels, codes.T if levels else (), strict=True):
        signal += random.normal(size=(count, outputs))[column] * 0.5
    if family == "gaussian":
        target = 3 + signal[:, 0] + random.normal(size=rows)
    elif family == "multinomial":
        target = (softmax(signal, axis=1).cumsum(axis=1) < random.random((rows, 1))).sum(axis=1)
    else:
        target = (signal + random.logistic(size=signal.shape) > 0.5).astype(int)
        target = target[:, 0] if family == "binomial" else target
    dense = (plain + random.normal(size=terms)) * random.uniform(0.2, 5, size=terms)
    weights = random.integers(0, 4, size=rows) if weighted else None
    return Table.of(family, dense, target, codes, weights, levels=tuple(levels), **options)
