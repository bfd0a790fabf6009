"""A training request done with scikit-learn, on a data frame in memory. Runs in the peers' environment.

Reads the request from standard input, and prints the time and the score of its fastest solver. Rows are
encoded once, not again for each fold, and solvers stop at their default tolerance, which is looser than ours.
"""

import json
import sys
import time

import numpy as np
import pandas as pd
from sklearn import linear_model, metrics, model_selection, preprocessing
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline


def job(table, request, solver):
    training, test, folds = divide(table, request)
    encoder, model = encoder_for(table[request["features"]], request), model_for(request, solver)
    x, y = encoder.fit_transform(training[request["features"]]), training[request["target"]].to_numpy()
    weights = training[request["sample_weight"]].to_numpy() if "sample_weight" in request else None

    def fit(rows):
        return clone(model).fit(
            x[rows], y[rows], **({} if weights is None else {"sample_weight": weights[rows]})
        )

    for fitted, held in folds:
        score(fit(fitted), x[held], y[held], request["kind"])
    final = fit(slice(None))
    if test is not None:
        x, y = encoder.transform(test[request["features"]]), test[request["target"]].to_numpy()
    return score(final, x, y, request["kind"])


def divide(table, request):
    """Training rows, test rows, and the rows that each fold fits and holds out."""
    if request.get("test_size") == 0:
        return table, None, []
    split = request.get("split", {})
    if "time" in split:
        training, test = model_selection.train_test_split(
            table.sort_values(split["time"]), test_size=0.2, shuffle=False
        )
        return training, test, model_selection.TimeSeriesSplit().split(training)
    if "group" in split:
        splitter = model_selection.GroupShuffleSplit(1, test_size=0.2, random_state=0)
        training, test = (table.iloc[at] for at in next(splitter.split(table, groups=table[split["group"]])))
        return training, test, model_selection.GroupKFold().split(training, groups=training[split["group"]])
    training, test = model_selection.train_test_split(table, test_size=0.2, random_state=0)
    return training, test, model_selection.KFold().split(training)


def encoder_for(features, request):
    numbers, categories = features.select_dtypes("number"), features.select_dtypes(exclude="number")
    steps = [SimpleImputer()] if numbers.isna().any(axis=None) else []
    if "degree" in request:
        steps.append(preprocessing.PolynomialFeatures(request["degree"], include_bias=False))
    scaler = make_pipeline(*steps, preprocessing.StandardScaler())
    if categories.empty:
        return scaler
    one_hot = preprocessing.OneHotEncoder(handle_unknown="ignore")
    return make_column_transformer((scaler, numbers.columns), (one_hot, categories.columns))


def model_for(request, solver):
    logistic = linear_model.LogisticRegression(
        C=np.inf if request.get("penalty") == "none" else 1, solver=solver, max_iter=1000
    )
    others = {
        "linear": linear_model.Ridge(
            alpha=0
        ),  # By the normal equations, which are quicker than LinearRegression.
        "ridge": linear_model.Ridge(request.get("alpha")),
        "multilabel": OneVsRestClassifier(logistic),
    }
    return others.get(request["kind"], logistic)


def score(model, x, y, kind):
    """The figure that heads a model of this kind in linserve's list."""
    if kind == "logistic":
        return metrics.roc_auc_score(y, model.decision_function(x))
    return (
        metrics.f1_score(y, model.predict(x), average="macro") if kind == "multilabel" else model.score(x, y)
    )


def solvers_for(table, request):
    """Newton's method with a written Hessian is tried only where that is small."""
    if request["kind"] in ("linear", "ridge"):
        return [None]
    features = table[request["features"]]
    width = features.shape[1] + features.select_dtypes(exclude="number").nunique().sum()
    width *= table[request["target"]].nunique() if request["kind"] == "softmax" else 1
    return ["lbfgs", "newton-cg"] + ["newton-cholesky"] * bool(width < 1000)


def timed(table, request, solver):
    start = time.perf_counter()
    found = job(table, request, solver)
    return time.perf_counter() - start, found, solver


if __name__ == "__main__":
    table, request = pd.read_parquet(sys.argv[1]), json.load(sys.stdin)
    best = min(timed(table, request, solver) for solver in solvers_for(table, request))
    print(json.dumps(min(best, timed(table, request, best[2]), timed(table, request, best[2]))[:2]))
