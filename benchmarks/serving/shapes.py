"""Requests of other shapes than the goals name, each beside the same rows at a rival."""

import tempfile
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import orjson

from benchmarks.serving import rivals
from benchmarks.serving.load import ON_SERVER_CORE, Call, median_rates
from benchmarks.serving.requests import Caller, json_tensor, records, table
from tests.support.service import Service


def main():
    (x, y), (wide, wide_y) = table(30), table(1000)
    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        ours = Caller(running.enter_context(Service(folder / "data", ON_SERVER_CORE, log_level="info")))
        narrow_server, _ = running.enter_context(rivals.mlserver(x, y))
        wide_server, _ = running.enter_context(rivals.mlserver(wide, wide_y))
        hand_server, _ = running.enter_context(rivals.by_hand(x, y))
        model = ours.deploy("m", x, y)
        ours.deploy("wide", wide, wide_y)
        for at in range(1000):
            ours.api.deploy(model, f"m{at}")

        def mlserver(rows):
            server = wide_server if rows.shape[1] > 30 else narrow_server
            return "MLServer", Call(f"{server}/v2/models/m/infer", json_tensor(rows))

        def by_hand(rows):
            return "by hand", Call(f"{hand_server}/predict", orjson.dumps({"instances": records(rows)}))

        one, (name, rivals_one) = ours.predict("m", records(x[:1])), mlserver(x[:1])
        shapes = {
            "One row, JSON tensor": (ours.infer("m", json_tensor(x[:1])), mlserver(x[:1])),
            "One row, on one connection": (
                replace(one, connections=1),
                (name, replace(rivals_one, connections=1)),
            ),
            "One row, over 1,000 deployments": (ours.predict("m@N@", records(x[:1])), mlserver(x[:1])),
            "One row, explained": (ours.predict("m", records(x[:1]), explain=True), mlserver(x[:1])),
            "One row of 1,000 numbers, array": (ours.predict("wide", wide[:1].tolist()), mlserver(wide[:1])),
            "One row of 1,000 numbers, keyed": (ours.predict("wide", records(wide[:1])), mlserver(wide[:1])),
            "10 rows, keyed": (ours.predict("m", records(x[:10])), mlserver(x[:10])),
            "100 rows, JSON tensor": (ours.infer("m", json_tensor(x[:100])), mlserver(x[:100])),
            "100 rows, keyed": (ours.predict("m", records(x[:100])), by_hand(x[:100])),
            "1,000 rows, JSON tensor": (ours.infer("m", json_tensor(x[:1000])), mlserver(x[:1000])),
            "1,000 rows, keyed": (ours.predict("m", records(x[:1000])), by_hand(x[:1000])),
        }
        print("| work | requests a second | beside | its rate | ratio |\n|---|--:|---|--:|--:|")
        for work, (call, (beside, theirs)) in shapes.items():
            mine, other = median_rates({"ours": call, "theirs": theirs}, seconds=2).values()
            print(f"| {work} | {mine:,.0f} | {beside} | {other:,.0f} | {mine / other:.1f}x |")
