"""How rules fare on rows that took no part in the choice. Tests run a few seeds, and the benchmarks many."""

import numpy as np
import polars as pl
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tests.support.service import ok

SLOPES = np.array([1.5, -1.0, 0.5, 0.0, 0.0])
RULES = {
    "sure": {"min_recall": 0.9, "confidence": 0.95},
    "bare": {"min_recall": 0.9},
    "rate": {"max_flag_rate": 0.1},
}


def _population(rng, rows):
    x = rng.normal(size=(rows, len(SLOPES)))
    return x, expit(x @ SLOPES - 1)


def rules_on_new_rows(api, seeds, penalties):
    """{C: [seeds, 3]}: the true recall under each recall rule, and the true flag rate under the other."""
    x, chance = _population(np.random.default_rng(10_000), 100_000)
    found = {C: [] for C in penalties}
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        rows, p = _population(rng, 1000)
        dataset = api.upload(
            {f"x{at}": column for at, column in enumerate(rows.T)} | {"y": rng.random(1000) < p}
        )
        for C in penalties:
            model = api.train(dataset, "y", "logistic", C=C, test_size=0, seed=seed)
            weights = {one["term"]: one["estimate"] for one in model["coefficients"]}
            scores = expit(x @ [weights[f"x{at}"] for at in range(len(SLOPES))] + weights["(intercept)"])
            sure, bare, rate = (scores >= _tried(api, model, rule)["threshold"] for rule in RULES.values())
            found[C].append(
                [chance[sure].sum() / chance.sum(), chance[bare].sum() / chance.sum(), rate.mean()]
            )
    return {C: np.array(results) for C, results in found.items()}


def german_credit_costs(api, path, seeds):
    """[seeds, 3]: the mean cost on held-out rows of the cost rule, of 0.5, and of scikit-learn's tuner."""
    table = pl.read_csv(path, separator=" ", has_header=False)
    target = table.columns[-1]
    costs = []
    for seed in range(seeds):
        parts = train_test_split(
            np.arange(len(table)), test_size=0.3, stratify=table[target], random_state=seed
        )
        train, test = (table[rows] for rows in parts)
        held_out = api.upload(test.to_dict())["id"]
        model = api.train(train.to_dict(), target, "logistic", positive_class=2, test_dataset=held_out)
        rules = {"costs": {"false_positive": 1, "false_negative": 5}}, None
        ours = [_tried(api, model, rule)["effect"]["after"]["test"]["cost"] for rule in rules]
        costs.append([*ours, _tuned_cost(train, test, target, seed)])
    return np.array(costs)


def _tried(api, model, rule):
    url = "/v1/deployments/simulated?dry_run=true&false_negative_cost=5"
    return ok(api.put(url, json={"model": model["id"], "rule": rule}))


def _tuned_cost(train, test, target, seed):
    def cost(truth, predicted):
        return (confusion_matrix(truth, predicted) * [[0, 1], [5, 0]]).sum() / len(truth)

    text = [at for at, dtype in enumerate(train.drop(target).dtypes) if dtype == pl.String]
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), text), remainder=StandardScaler()
    )
    tuner = TunedThresholdClassifierCV(
        make_pipeline(encoder, LogisticRegression(max_iter=1000)),
        scoring=make_scorer(cost, greater_is_better=False),
        random_state=seed,
    )
    tuner.fit(train.drop(target).to_numpy(), (train[target] == 2).to_numpy().astype(int))
    return cost((test[target] == 2).to_numpy().astype(int), tuner.predict(test.drop(target).to_numpy()))
