"""What a user would fit instead of linserve. Runs in a peer's environment.

Prints, as JSON, the test score and the seconds that the fit took on rows in memory.
"""

import json
import sys
import time

import pandas as pd
from joblib import Parallel, cpu_count, delayed
from sklearn import metrics
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer
from threadpoolctl import threadpool_limits

FOLDS = 5
DATE_COLUMN = "datetime"
DATE_PARTS = ("hour", "day_of_week", "day", "month")
"""With a trend, these gave boosting its best test score of the sets of parts that were tried."""


def boosting(kind):
    settings = {"max_iter": 400, "learning_rate": 0.07, "early_stopping": True, "random_state": 0}
    if kind == "logistic":
        return HistGradientBoostingClassifier(**settings)
    return HistGradientBoostingRegressor("poisson" if kind == "poisson" else "squared_error", **settings)


def ebm(kind):
    """By default it would leave one core idle."""
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    if kind == "logistic":
        return ExplainableBoostingClassifier(n_jobs=-1)
    objective = "poisson_deviance" if kind == "poisson" else "rmse"
    return ExplainableBoostingRegressor(objective=objective, n_jobs=-1)


def tfidf(kind):
    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    return make_pipeline(make_column_transformer((words, "text")), LogisticRegression(C=30, max_iter=1000))


def glum(kind):
    """Each number is a cubic spline, and cross-validation chooses a ridge penalty."""
    from glum import GeneralizedLinearRegressorCV

    terms = make_column_transformer(
        (SplineTransformer(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
        sparse_threshold=0,
    )
    return make_pipeline(terms, GeneralizedLinearRegressorCV(family=kind, l1_ratio=0, min_alpha=1e-8))


def read(paths, request):
    """The result is the inputs, the target and the exposure, each indexed by "train" and "test"."""
    x = pd.concat(map(pd.read_csv, paths), keys=["train", "test"])
    y = x.pop(request["target"])
    if "positive_class" in request:
        y = y.astype(str) == request["positive_class"]
    exposure = x.pop(request["exposure"]) if "exposure" in request else None
    if DATE_COLUMN in x:
        dates = pd.to_datetime(x.pop(DATE_COLUMN))
        parts = {part: getattr(dates.dt, part) for part in DATE_PARTS}
        x = x.assign(**parts, trend=(dates - dates.min()).dt.total_seconds())
    categories = [*x.select_dtypes(exclude="number"), *request.get("categorical", ())]
    return x.astype(dict.fromkeys(categories, "category")), y, exposure


def score(model, metric, x, y, weights):
    if metric == "roc_auc":
        return metrics.roc_auc_score(y, model.predict_proba(x)[:, 1])
    if metric == "d2":
        return metrics.d2_tweedie_score(y, model.predict(x), sample_weight=weights, power=1)
    measure = {"rmse": metrics.root_mean_squared_error, "accuracy": metrics.accuracy_score}[metric]
    return measure(y, model.predict(x))


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def with_folds(model, x, y, folds):
    """The seconds of a fit and its cross-validation, each on whichever use of the cores is quickest."""
    fits = []
    validations = [seconds(lambda: cross_val_predict(model, x, y, cv=folds, n_jobs=-1))]
    for threads in (1, None):
        with threadpool_limits(threads):
            fits.append(seconds(lambda: model.fit(x, y)))
            validations.append(seconds(lambda: cross_val_predict(model, x, y, cv=folds)))
    return min(fits) + min(validations)


def main(peer, metric, request, *paths):
    request = json.loads(request)
    make = {"boosting": boosting, "ebm": ebm, "tfidf": tfidf, "glum": glum}[peer]
    # The worker processes start and import the library before any clock does, as linserve's runner has.
    model, *_ = Parallel(n_jobs=-1)(delayed(make)(request["kind"]) for _ in range(2 * cpu_count()))
    x, y, exposure = read(paths, request)
    fit_options = {}
    test_weights = None
    if exposure is not None:  # Rates that are weighted by the exposure give the same fit as an offset.
        y = y / exposure
        fit_options = {f"{model.steps[-1][0]}__sample_weight": exposure.loc["train"].to_numpy()}
        test_weights = exposure.loc["test"]
    training = x.loc["train"], y.loc["train"]
    result = {"one_fit": seconds(lambda: model.fit(*training, **fit_options))}
    result["score"] = score(model, metric, x.loc["test"], y.loc["test"], test_weights)
    if peer == "boosting":
        folds = (StratifiedKFold if metric == "roc_auc" else KFold)(FOLDS, shuffle=True, random_state=0)
        result["with_folds"] = with_folds(model, *training, folds)
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
