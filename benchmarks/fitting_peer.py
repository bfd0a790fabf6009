"""Times one peer's solver, in the peers' environment. Imports, compilation and encoding are not counted."""

import json
import sys
import time
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy import sparse
from sklearn import linear_model
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit


def scikit_learn(task, solver, rows, folds):
    if task.family == "squared":
        if task.penalty == "l2":
            return linear_model.Ridge(task.strength, solver=solver)
        if task.strength == "auto":
            return linear_model.LassoCV(cv=folds, tol=task.tolerance)
        return linear_model.Lasso(task.strength, tol=task.tolerance, max_iter=100_000)
    shared = {"solver": solver, "tol": task.tolerance, "max_iter": 10_000}
    if task.strength == "auto":
        return linear_model.LogisticRegressionCV(cv=folds, scoring="neg_log_loss", l1_ratios=(0,), **shared)
    return linear_model.LogisticRegression(C=task.strength, l1_ratio=float(task.penalty == "l1"), **shared)


def glum(task, solver, rows, folds):
    from glum import GeneralizedLinearRegressor

    return GeneralizedLinearRegressor(
        family="normal" if task.family == "squared" else "binomial",
        alpha=rate(task, rows),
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
    from skglm.cv import GeneralizedLinearEstimatorCV

    if task.strength == "auto":
        descent = solvers.AndersonCD(tol=task.tolerance)
        return GeneralizedLinearEstimatorCV(
            datafits.Quadratic(), penalties.L1(1.0), descent, cv=5, n_alphas=100
        )
    if task.penalty == "l1":
        return (Lasso if task.family == "squared" else SparseLogisticRegression)(
            rate(task, rows), tol=task.tolerance
        )
    newton = solvers.ProxNewton(tol=task.tolerance, p0=100_000)  # Its L-BFGS cannot fit an intercept.
    return GeneralizedLinearEstimator(
        datafits.Logistic(), penalties.L1_plus_L2(rate(task, rows), 0.0), newton
    )


def rate(task, rows):
    if task.family != "squared":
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
    target, matrix = table["target"], matrix_for(task, peer, table["dense"], table["codes"])
    folds = PredefinedSplit(np.arange(len(target)) % 5)
    build = {"scikit-learn": scikit_learn, "glum": glum, "skglm": skglm}[peer]
    for line in sys.stdin:
        task.tolerance = float(line)
        model = build(task, solver, len(target), folds)
        if peer == "skglm":  # Its first fit compiles.
            few = matrix[:200, :100]
            model.fit(few if sparse.issparse(few) else np.asfortranarray(few), target[:200])
        seconds = fastest(model, matrix, target, folds if task.folds and task.strength != "auto" else None)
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
    while len(times) < 5 and sum(times) < 2:
        start = time.perf_counter()
        for kept, _ in folds.split() if folds else ():
            clone(model).fit(matrix[kept], target[kept])
        model.fit(matrix, target)
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Whether a peer converged is judged by its objective.
    main(SimpleNamespace(**json.loads(sys.argv[1])))
