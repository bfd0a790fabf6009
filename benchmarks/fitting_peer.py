"""Times one peer's solver, in the peers' environment. Imports, compilation and encoding are not counted."""

import json
import signal
import sys
import time
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy import sparse
from sklearn import linear_model, set_config
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit
from sklearn.preprocessing import StandardScaler

REPEAT_SECONDS = 1


def scikit_learn(task, solver, rows, folds):
    if task.is_regression:
        if solver == "scaled":
            return ScaledRidge(task.strength, solver="cholesky", copy_X=False)
        if task.penalty == "l2":
            return linear_model.Ridge(task.strength, solver=solver, copy_X=False)  # It is centred already.
        if task.strength == "auto":
            return linear_model.LassoCV(cv=folds, tol=task.tolerance)
        return linear_model.Lasso(task.strength, tol=task.tolerance, max_iter=100_000, copy_X=False)
    shared = {"solver": solver, "tol": task.tolerance, "max_iter": 10_000}
    if task.strength == "auto":
        return linear_model.LogisticRegressionCV(cv=folds, scoring="neg_log_loss", l1_ratios=(0,), **shared)
    return linear_model.LogisticRegression(C=task.strength, l1_ratio=float(task.penalty == "l1"), **shared)


class ScaledRidge(linear_model.Ridge):
    def fit(self, matrix, target):
        return super().fit(StandardScaler(copy=False).fit_transform(matrix), target)


def glum(task, solver, rows, folds):
    from glum import GeneralizedLinearRegressor

    return GeneralizedLinearRegressor(
        family="normal" if task.is_regression else "binomial",
        alpha=lambda_of(task, rows),
        l1_ratio=float(task.penalty == "l1"),
        solver=solver,
        gradient_tol=task.tolerance,
    )


def skglm(task, solver, rows, folds):
    from skglm import (
        GeneralizedLinearEstimator,
        Lasso,
        SparseLogisticRegression,
        datafits,
        penalties,
        solvers,
    )

    if task.strength == "auto":
        return SkglmLassoCV(Lasso(tol=task.tolerance), folds)
    if task.penalty == "l1":
        return (Lasso if task.is_regression else SparseLogisticRegression)(
            lambda_of(task, rows), tol=task.tolerance
        )
    newton = solvers.ProxNewton(tol=task.tolerance, p0=100_000)  # Its L-BFGS cannot fit an intercept.
    return GeneralizedLinearEstimator(
        datafits.Logistic(), penalties.L1_plus_L2(lambda_of(task, rows), 0.0), newton
    )


class SkglmLassoCV:
    """By warm-started paths, which are much quicker than skglm's own cross-validation."""

    def __init__(self, lasso, folds):
        self.lasso = lasso
        self.folds = folds

    def fit(self, matrix, target):
        largest = np.abs((target - target.mean()) @ matrix).max() / len(target)
        alphas = np.geomspace(largest, largest / 1000, 100)
        errors = 0
        for kept, held in self.folds.split():
            weights = self.lasso.path(np.asfortranarray(matrix[kept]), target[kept], alphas)[1]
            errors += ((matrix[held] @ weights[:-1] + weights[-1] - target[held, None]) ** 2).sum(axis=0)
        self.alpha_ = alphas[errors.argmin()]
        final = clone(self.lasso).set_params(alpha=self.alpha_).fit(matrix, target)
        self.coef_ = final.coef_
        self.intercept_ = final.intercept_


def lambda_of(task, rows):
    if not task.is_regression:
        return 1 / (task.strength * rows)
    return task.strength / (rows if task.penalty == "l2" else 1)


def matrix_for(task, peer, dense, codes):
    """In the layout that the peer is quickest on."""
    if not task.levels:
        return (
            np.asfortranarray(dense)
            if peer == "skglm" or (task.penalty == "l1" and len(dense) < 10_000)
            else dense
        )
    if peer == "glum":
        import tabmat

        pairs = zip(codes.T, task.levels, strict=True)
        levels = [tabmat.CategoricalMatrix(column.copy(), np.arange(count)) for column, count in pairs]
        return tabmat.SplitMatrix([tabmat.DenseMatrix(dense), *levels])
    levels = [
        sparse.eye(count, format="csr")[column] for column, count in zip(codes.T, task.levels, strict=True)
    ]
    matrix = sparse.hstack([sparse.csr_matrix(dense), *levels], format="csc" if peer == "skglm" else "csr")
    return matrix.toarray() if sum(task.levels) < 500 else matrix


def main(task):
    """Answers each tolerance on standard input with a line of JSON."""
    peer, solver = task.solver.split()
    table = np.load(Path(task.folder) / "table.npz")
    target = table["target"]
    matrix = matrix_for(task, peer, table["dense"], table["codes"])
    folds = PredefinedSplit(np.arange(len(target)) % 5)
    build = {"scikit-learn": scikit_learn, "glum": glum, "skglm": skglm}[peer]
    for line in sys.stdin:
        task.tolerance = float(line)
        model = build(task, solver, len(target), folds)
        if peer == "skglm":  # Its first fit compiles.
            few = matrix[:200, :100]
            model.fit(few if sparse.issparse(few) else np.asfortranarray(few), target[:200])
        # An alarm ends this process, even inside compiled code, if some one fit takes more than the limit.
        signal.setitimer(signal.ITIMER_REAL, REPEAT_SECONDS + task.limit)
        seconds = fastest(model, matrix, target, folds if task.folds and task.strength != "auto" else None)
        signal.setitimer(signal.ITIMER_REAL, 0)
        chosen = task.strength if task.strength != "auto" else getattr(model, "alpha_", None) or model.C_
        answer = {
            "seconds": seconds,
            "strength": float(np.ravel(chosen)[0]),
            "weights": np.atleast_2d(model.coef_).T.tolist(),
            "intercept": np.ravel(model.intercept_).tolist(),
        }
        print(json.dumps(answer), flush=True)


def fastest(model, matrix, target, folds):
    times = []
    while len(times) < 5 and sum(times) < REPEAT_SECONDS:
        start = time.perf_counter()
        for kept, _ in folds.split() if folds else ():
            clone(model).fit(matrix[kept], target[kept])
        model.fit(matrix, target)
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Whether a peer converged is judged by its objective.
    set_config(assume_finite=True)
    main(SimpleNamespace(**json.loads(sys.argv[1])))
