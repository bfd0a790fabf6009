"""What a user would write instead, with pandas and scikit-learn. Runs in the peers' environment.

Prints the seconds that the work took, imports aside, and the score that it got.
"""

import sys
import time

import pandas as pd
from sklearn import metrics
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.model_selection import cross_val_predict, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def read(path):
    table = pd.read_csv(path, engine="pyarrow")
    return table.iloc[:, :-1].to_numpy(), table.iloc[:, -1].to_numpy()


def fit(x, y, solver):
    model = make_pipeline(StandardScaler(), LogisticRegression(solver=solver)).fit(x, y)
    return lambda: metrics.roc_auc_score(y, model.decision_function(x))


def validate(x, y, solver):
    x, x_test, y, y_test = train_test_split(x, y, test_size=0.2, stratify=y, random_state=0)
    model = make_pipeline(StandardScaler(), LogisticRegression(solver=solver))
    metrics.roc_auc_score(y, cross_val_predict(model, x, y, cv=5, method="predict_proba")[:, 1])
    score = metrics.roc_auc_score(y_test, model.fit(x, y).predict_proba(x_test)[:, 1])
    return lambda: score


def lasso(x, y, solver):
    x, x_test, y, y_test = train_test_split(x, y, test_size=0.2, random_state=0)
    score = make_pipeline(StandardScaler(), LassoCV(cv=5)).fit(x, y).score(x_test, y_test)
    return lambda: score


if __name__ == "__main__":
    work, solver, source, path = sys.argv[1:]
    arrays = read(path) if source == "array" else None
    start = time.perf_counter()
    score = {"fit": fit, "validate": validate, "lasso": lasso}[work](*(arrays or read(path)), solver)
    print(time.perf_counter() - start, score())
