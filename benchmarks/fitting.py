"""Fitting an array in memory, beside scikit-learn, glum and skglm: `python -m benchmarks.fitting [WORD]`.

Everyone gets the same standardised array and the same threads. A peer's time is that of its fastest solver at
the loosest tolerance that comes within 1e-6 of the best objective. Ours must be as low as any peer's to 1e-8.
Each solver is tried with idle threads sleeping and with them spinning.
A solver that has fallen behind another is stopped, and shown as taking "over" some time.
"""

import json
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
from scipy.special import log_softmax

from benchmarks.peers import CALM_THREADS, environment
from models.families.binomial import Binomial
from models.families.gaussian import Gaussian
from models.families.multinomial import Multinomial
from models.fitting.data.blocks import Block, InMemory
from models.fitting.fit import fit
from models.fitting.penalties import Penalty
from models.fitting.specification import Specification

PEERS = ("scikit-learn", "glum", "skglm")
TOLERANCES = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8)
REPEATS = 5


@dataclass(frozen=True)
class Contest:
    name: str
    rows: int
    terms: int
    spec: Specification
    goal: float
    solvers: tuple[str, ...]


def at_strength(spec, strength, folds=0):
    return replace(spec, penalty=replace(spec.penalty, strength=strength), folds=folds)


def contests():
    logistic = Specification(Binomial(), Penalty(1.0, convention="C"))
    sparse_logistic = replace(logistic, penalty=Penalty(1.0, l1_ratio=1.0, convention="C"))
    softmax = replace(logistic, family=Multinomial(10))
    lasso = Specification(Gaussian(), Penalty(1.0, l1_ratio=1.0))
    ridge = Specification(Gaussian(), Penalty(1.0, convention="ridge_alpha"))
    smooth = ("scikit-learn lbfgs", "scikit-learn newton-cg", "scikit-learn newton-cholesky")
    glms = (*smooth, "glum irls-ls", "skglm prox-newton")
    descent = ("scikit-learn cd", "glum irls-cd", "skglm cd")
    kinked = ("glum irls-cd", "skglm prox-newton", "scikit-learn liblinear")
    c_path = at_strength(logistic, "auto", folds=5)
    alpha_path = at_strength(lasso, "auto", folds=5)
    many = replace(logistic, levels=tuple(np.geomspace(5, 1000, 20).round().astype(int).tolist()))
    customers = replace(logistic, levels=(2, 3, 4) * 5, folds=5)
    houses = replace(alpha_path, levels=(2, 4, 5, 6, 7, 15) * 7)
    few = at_strength(sparse_logistic, 0.05)
    fifty = replace(softmax, family=Multinomial(50))
    return [
        Contest("Logistic, 500,000 × 100", 500_000, 100, logistic, 4, glms),
        Contest("The same, 10 values of C × 5 folds", 500_000, 100, c_path, 5, smooth),
        Contest("The same, L1", 500_000, 100, at_strength(sparse_logistic, 0.01), 2, kinked),
        Contest("Softmax, 200,000 × 50, 10 classes", 200_000, 50, softmax, 2.5, smooth),
        Contest("Lasso, 500,000 × 100, 100 alphas × 5 folds", 500_000, 100, alpha_path, 20, descent[:1]),
        Contest(
            "Ridge, 500,000 × 100; we alone scale", 500_000, 100, ridge, 2, ("scikit-learn cholesky", glms[3])
        ),
        Contest("The same Ridge; the peer scales too", 500_000, 100, ridge, 2, ("scikit-learn scaled",)),
        Contest(
            "Logistic, 200,000 rows, 20 categories of up to 1,000 levels",
            200_000,
            5,
            many,
            2,
            (*glms[:2], *glms[3:]),
        ),
        Contest("Lasso, 200 × 5,000", 200, 5000, at_strength(lasso, 0.05), 1, descent[::2]),
        Contest("The same, 100 alphas × 5 folds", 200, 5000, alpha_path, 1, descent[::2]),
        Contest("Small logistic, 569 × 30, 5 folds", 569, 30, replace(logistic, folds=5), 2, smooth),
        Contest("Small logistic, 7,000 rows, 15 categories, 5 folds", 7000, 4, customers, 2, smooth),
        Contest(
            "Small Lasso, 1,460 × 36 and 42 categories, 100 alphas × 5 folds",
            1460,
            36,
            houses,
            2,
            descent[:1],
        ),
        Contest("Other: logistic, 2,000,000 × 10", 2_000_000, 10, logistic, 2, glms[:4]),
        Contest("Other: logistic, 5,000 × 500", 5000, 500, logistic, 2, glms[:4]),
        Contest("Other: logistic, 50,000 × 1,000", 50_000, 1000, logistic, 2, smooth[1::-1]),
        Contest("Other: logistic, 2,000 × 20,000", 2000, 20_000, logistic, 2, smooth[1::-1]),
        Contest("Other: L1 logistic, 2,000 × 20,000", 2000, 20_000, few, 2, kinked[1:]),
        Contest("Other: softmax, 30,000 × 50, 50 classes", 30_000, 50, fifty, 2, smooth[1::-1]),
        Contest("Other: softmax, 500 × 3,000, 10 classes", 500, 3000, softmax, 2, smooth[1::-1]),
        Contest("Other: Lasso, 50,000 × 1,000", 50_000, 1000, at_strength(lasso, 0.01), 2, descent[::2]),
    ]


def main(only=""):
    python = environment("fitting", *PEERS)
    print(f"| work | linserve | {' | '.join(PEERS)} | ratio | goal | objective as low |")
    print("|---" * (5 + len(PEERS)) + "|")
    for contest in contests():
        if only in contest.name:
            print(f"| {' | '.join(compete(contest, python))} |", flush=True)


def compete(contest, python):
    block = made_up(contest)
    spec = contest.spec
    ours = min(timed(block, spec) for _ in range(REPEATS))
    times = {peer: [] for peer in PEERS}
    quickest = np.inf
    as_low = True
    fits = {}
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder) / "table.npz", dense=block.dense, codes=block.codes, target=block.target)
        for solver, threads in product(contest.solvers, (CALM_THREADS, None)):
            peer, setting = solver.split()
            limit = min(1.5 * quickest, 120)
            for seconds, excess in attempts(python, threads, folder, solver, block, spec, limit, fits):
                as_low &= excess >= -1e-8
                # A path is accepted at its default tolerance.
                if excess <= (1 if spec.chooses_strength else 1e-6):
                    quickest = min(quickest, seconds)
                    times[peer].append((seconds, f"{seconds:.3f} s ({setting})"))
                    break
                if seconds > quickest or excess == np.inf:  # Behind already, and not yet accurate.
                    times[peer].append((seconds, f"over {seconds:.3f} s ({setting})"))
                    break
    cells = [min(times[peer])[1] if times[peer] else "–" for peer in PEERS]
    goal = f"{contest.goal:g}x" + ("" if quickest / ours >= contest.goal else ", missed")
    ratio = f"{quickest / ours:.1f}x" if quickest < np.inf else "no peer was accurate"
    return contest.name, f"{ours:.3f} s", *cells, ratio, goal, "yes" if as_low else "NO"


def timed(block, spec):
    start = time.perf_counter()
    fit(InMemory([block]), spec)
    return time.perf_counter() - start


def attempts(python, threads, folder, solver, block, spec, limit, fits):
    """A peer's seconds, and how far its objective is above ours, at ever tighter tolerances.

    `fits` keeps ours, by specification.
    """
    task = {
        "is_regression": not spec.family.classes,
        "penalty": "l1" if spec.has_l1 else "l2",
        "strength": spec.penalty.strength,
        "levels": spec.levels,
        "folds": spec.folds,
        "folder": folder,
        "solver": solver,
        "limit": limit,
    }
    command = [python, Path(__file__).with_name("fitting_peer.py"), json.dumps(task)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=threads
    ) as peer:
        for tolerance in (1e-4,) if spec.chooses_strength else TOLERANCES:
            print(tolerance, file=peer.stdin, flush=True)
            line = peer.stdout.readline()
            if not line and peer.wait() == -signal.SIGALRM:
                yield limit, np.inf
                return
            answer = json.loads(line)
            same = at_strength(spec, answer["strength"])
            ours = fits[same] = fits.get(same) or fit(InMemory([block]), same)
            theirs = replace(
                ours, weights=np.array(answer["weights"]), intercept=np.array(answer["intercept"])
            )
            yield answer["seconds"], objective(theirs, block, same) / objective(ours, block, same) - 1


def objective(fitted, block, spec):
    rows = len(block.target)
    weights = fitted.weights
    terms, *levels = np.split(weights, np.cumsum((len(fitted.mean), *spec.levels)))[:-1]
    linear = block.dense @ terms + fitted.intercept  # The columns are standardised already.
    linear += sum(each[codes] for each, codes in zip(levels, block.codes.T, strict=True))
    size = np.abs(weights).sum() if spec.has_l1 else (weights**2).sum() / 2
    if not spec.family.classes:
        lambda_ = spec.penalty.strength / (1 if spec.has_l1 else rows)
        return np.mean((linear[:, 0] - block.target) ** 2) / 2 + lambda_ * size
    logs = log_softmax(linear if spec.family.coupled_outputs else linear * [0, 1], axis=1)
    return -logs[np.arange(rows), block.target].mean() + size / (spec.penalty.strength * rows)


def made_up(contest):
    """Neighbouring columns correlate at 0.8, levels are as uneven as words, and 20 columns at most matter."""
    random = np.random.default_rng(0)
    rows = contest.rows
    spec = contest.spec
    columns = random.normal(size=(contest.terms, rows))
    for term in range(1, contest.terms):
        columns[term] = 0.8 * columns[term - 1] + 0.6 * columns[term]
    dense = np.ascontiguousarray((columns.T - columns.mean(axis=1)) / columns.std(axis=1))
    used = random.permutation(contest.terms)[:20]
    signal = dense[:, used] @ random.normal(size=(len(used), spec.family.outputs)) * 0.4
    codes = np.empty((rows, len(spec.levels)), dtype=np.int32)
    for category, count in enumerate(spec.levels):
        shares = 1 / np.arange(1, count + 1)
        codes[:, category] = random.choice(count, rows, p=shares / shares.sum())
        signal += random.normal(size=(count, spec.family.outputs))[codes[:, category]] * 0.3
    if not spec.family.classes:
        target = signal[:, 0] + random.normal(size=rows)
    elif spec.family.classes == 2:
        target = (signal[:, 0] + random.logistic(size=rows) > 0).astype(int)
    else:
        target = (signal + random.gumbel(size=signal.shape)).argmax(axis=1)
    return Block(dense, codes, target, folds=np.arange(rows) % 5)


if __name__ == "__main__":
    main(*sys.argv[1:])
