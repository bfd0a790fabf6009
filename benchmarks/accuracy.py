"""How accurate linserve is on public tables, through HTTP, and how long it takes, beside four peers.

Everyone gets the same training and test files. EBM takes minutes on some tables, so
`python -m benchmarks.accuracy --tables german ames --peers boosting --seeds 1` runs a part.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from benchmarks.accuracy_tables import DATA, TABLES
from benchmarks.peers import environment
from tests.support.service import Service, ok

SEEDS = 3
PEERS = {
    "boosting": ("pandas", "scikit-learn"),
    "ebm": ("pandas", "interpret-core==0.7.8"),
    "tfidf": ("pandas", "scikit-learn"),
    "glum": ("pandas", "glum"),
}
"""Each peer has an environment with these requirements."""
METRICS = {"roc_auc": "AUC", "rmse": "RMSE", "accuracy": "accuracy", "d2": "deviance explained"}


def main(tables=tuple(TABLES), peers=tuple(PEERS), seeds=SEEDS):
    if not DATA.is_dir():
        print("Skipped: the public data sets are not in ../shared/data.")
        return
    entrants = ["linear", "auto", *peers]
    print(f"Random splits of each two-class table: {seeds}. Its figures are their means.\n")
    print_row("table", "on the test rows", *entrants)
    print("|---|---|" + "--:|" * len(entrants))
    results = {}
    with tempfile.TemporaryDirectory() as name, Service(Path(name) / "data", log_level="info") as service:
        folder = Path(name)
        contest(service.client, TABLES["german"], [], folder, seed=0)  # This warms the trainer's runner.
        for title in tables:
            table = TABLES[title]
            rivals = [peer for peer in table.peers if peer in peers]
            splits = range(seeds if table.positive_class else 1)
            results[title] = means(contest(service.client, table, rivals, folder, seed) for seed in splits)
            print_scores(title, METRICS[table.metric], results[title], entrants)
    if two_class := [results[title] for title in tables if TABLES[title].positive_class]:
        print_scores(f"mean of {len(two_class)} two-class tables", "AUC", means(two_class), entrants)
    print_times(results)


def contest(api, table, peers, folder, seed):
    """The result has each figure of one split, keyed by the entrant and the figure's name."""
    paths = table.write_split(folder, seed)
    training, test = (api.upload(path)["id"] for path in paths)
    request = {"dataset": training, "test_dataset": test, **table.request}
    figures = {}
    figures["linear", "score"], _ = train(api, table.metric, **request, terms="linear")
    figures["auto", "score"], figures["auto", "one_fit"] = train(
        api, table.metric, **request, terms="auto", folds=0
    )
    if "boosting" in peers:
        _, figures["auto", "with_folds"] = train(api, table.metric, **request, terms="auto", folds=5)
    for peer in peers:
        python = environment(f"accuracy-{peer}", *PEERS[peer])
        script = Path(__file__).with_name("accuracy_peer.py")
        command = [python, script, peer, table.metric, json.dumps(table.request), *paths]
        # CALM_THREADS would slow boosting severalfold, as its threads meet at every node of every tree.
        answer = json.loads(subprocess.check_output(command))
        figures |= {(peer, name): value for name, value in answer.items()}
    return figures


def train(api, metric, **request):
    """The result is the test score, and the seconds of the whole job on stored datasets, metrics included."""
    start = time.perf_counter()
    job = ok(api.post("/v1/jobs?wait=86400", json=request, timeout=None), 200)
    seconds = time.perf_counter() - start
    assert job["status"] == "succeeded", job["error"]
    return ok(api.get(f"/v1/models/{job['model']}"))["metrics"]["test"][metric], seconds


def means(runs):
    values = defaultdict(list)
    for figures in runs:
        for key, value in figures.items():
            values[key].append(value)
    return {key: fmean(each) for key, each in values.items()}


def print_scores(title, metric, figures, entrants):
    scores = (figures.get((entrant, "score")) for entrant in entrants)
    print_row(title, metric, *(cell(score, ",.1f" if metric == "RMSE" else ".4f") for score in scores))


def print_times(results):
    print("\nTimes are by the clock. A peer starts from rows in memory, and only fits.\n")
    print_row("table", "auto, one fit, s", "ebm, s", "ratio", "auto, 5 folds, s", "boosting, s", "ratio")
    print("|---|" + "--:|" * 6)
    for title, figures in results.items():
        print_row(title, *race(figures, "ebm", "one_fit"), *race(figures, "boosting", "with_folds"))
    print_row("goal", "", "", "50x", "", "", "2x")


def race(figures, peer, work):
    ours = figures.get(("auto", work))
    theirs = figures.get((peer, work))
    return cell(ours, ".2f"), cell(theirs, ".2f"), f"{theirs / ours:.1f}x" if theirs else ""


def cell(value, style):
    return "" if value is None else format(value, style)


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--seeds", type=int, default=SEEDS, help="how many splits of each two-class table")
    main(**vars(parser.parse_args()))
