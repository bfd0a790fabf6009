"""Fuzzes the prediction body: python -m tests.fuzz.prediction_body [seconds]

Any body must give a refusal or a well-formed answer with finite numbers. A row must get the same treatment
in a batch, alone, and as an array or an object.
"""

import json
import sys

import numpy as np

from app.serving.protocols.native import Predict
from app.serving.schemas import Answer
from tests.fuzz.serving import ODD, cell, damage, run, unless_refused


def ask(snapshot, body):
    """The numbers of the answer, a row for each instance."""
    reply = unless_refused(Predict(), snapshot, body, {})
    if reply is None:
        return None
    answer = Answer.model_validate_json(reply[0])
    numbers = np.array(answer.probabilities or answer.predictions, float)
    assert np.isfinite(numbers).all(), body
    assert len(numbers) == len(answer.predictions) == len(json.loads(body)["instances"]), body
    return numbers


def encode(instances, **fields):
    return json.dumps({"instances": instances, **fields}).encode()


def rows_are_read_alike(chance, snapshot, rows, records):
    mixed = [chance.choice(pair) for pair in zip(rows, records, strict=True)]
    alone = [ask(snapshot, encode([row])) for row in rows[:6]]
    for instances in rows, records, mixed:
        together = ask(snapshot, encode(instances))
        if any(numbers is None for numbers in alone):
            assert together is None, instances
        else:
            assert together is not None, instances
            np.testing.assert_allclose(
                together[:6], np.concatenate(alone), 1e-9, 1e-12, err_msg=str(instances)
            )
    return together is not None


def malformed(chance, rows, records):
    instances = chance.choice([rows, records])
    row = instances[at := chance.randrange(len(instances))]
    if chance.random() < 0.3:
        shorter = row[1:] if isinstance(row, list) else {name.upper(): value for name, value in row.items()}
        instances[at] = chance.choice([*ODD, shorter, shorter, [*row, 1]])
    options = {
        "explain": chance.choice([True, True, True, chance.choice(ODD)]),
        "ids": [chance.choice(["a", 7, chance.choice(ODD)]) for _ in instances],
        chance.choice(["ids", "other"]): chance.choice(ODD),
    }
    fields = {name: value for name, value in options.items() if chance.random() < 0.4}
    body = encode(instances if chance.random() < 0.95 else chance.choice(ODD), **fields)
    return damage(chance, body) if chance.random() < 0.3 else body


def check(chance, snapshot):
    inputs, oddness = snapshot.scorer.reader.inputs, chance.choice([0, 0.05, 0.3])
    rows = [[cell(chance, input, oddness) for input in inputs] for _ in range(chance.randint(1, 6))]
    rows *= chance.choice([1] * 12 + [10, 200])  # A large batch may be read in another way.
    records = [{input.name: value for input, value in zip(inputs, row, strict=True)} for row in rows]
    if chance.random() < 0.3:
        return rows_are_read_alike(chance, snapshot, rows, records)
    return ask(snapshot, malformed(chance, rows, records)) is not None


if __name__ == "__main__":
    run(check, *sys.argv[1:] or [600])
