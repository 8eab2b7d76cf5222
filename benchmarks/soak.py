"""Whether `serve` levels off on a stream that never stops bringing new ids. Needs mosquitto and Linux.

Each hourly window has 300 new ids, each of which writes to one of 200 regulars, and 300 events among those.
Every event has an id. One process takes all the windows. A restart is timed on a copy of its folder, as
`kill -9` would leave it once it has caught up, from the start of Python until it listens.
The targets are 2 GB and 5 s.
Options that this script does not know go to `serve`.
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_row
from serving import Serving, mosquitto

from driftsim.simulator import train

START, HOUR, SOURCE_WINDOWS, NEW, REGULARS, AT_ONCE = 1_577_836_800, 3600, 40, 300, 200, 100


def events(window: int) -> list[dict]:
    rng = np.random.default_rng(window)
    among, targets = rng.zipf(1.3, NEW) % REGULARS, rng.zipf(1.3, 2 * NEW) % REGULARS
    sources = [f"new-{window}-{n}" for n in range(NEW)] + [f"regular-{n}" for n in among]
    times = (START + window * HOUR + rng.integers(HOUR, size=2 * NEW)).tolist()
    return [
        {"source": source, "target": f"regular-{target}", "time": time, "id": f"{window}-{n}"}
        for n, (source, target, time) in enumerate(zip(sources, targets, times, strict=True))
    ]


def soak(folder: Path, windows: int, every: int, options: list[str]) -> None:
    model, out, copy = folder / "model.npz", folder / "run", folder / "copy"
    past = pd.DataFrame([event for window in range(SOURCE_WINDOWS + 1) for event in events(window)])
    train(
        past.drop(columns="id"),
        model,
        every="1h",
        split=START + SOURCE_WINDOWS * HOUR,
        steps=100,
        lemd_steps=20,
    )
    columns = ["windows", "memory, MB", "peak, MB", "journal, MB", "folder, MB", "restart, s", "its CPU, s"]
    print_row([*columns, "CPU a window, ms"], header=True)
    with mosquitto(folder) as broker, Serving(model, out, broker, "soak", *options) as serving:
        serving.send([json.dumps(events(SOURCE_WINDOWS))])
        cpu = serving.cpu_seconds()
        for done in range(AT_ONCE, windows + 1, AT_ONCE):
            last = SOURCE_WINDOWS + done
            serving.send(json.dumps(events(window)) for window in range(last - AT_ONCE + 1, last + 1))
            serving.wait_for(lambda cursor, last=last: cursor["scored"] >= last)
            if done % every == 0:
                serving.wait_until_idle()
                cpu, before = serving.cpu_seconds(), cpu
                shutil.rmtree(copy, ignore_errors=True)
                shutil.copytree(out, copy)
                sizes = [
                    sum(f.stat().st_size for f in copy.glob(name)) // 10**6 for name in ("journal*", "*")
                ]
                memory = [round(serving.megabytes(field)) for field in ("VmRSS", "VmHWM")]
                with Serving(model, copy, broker, "copy", *options) as again:
                    restart = again.start_seconds, again.cpu_seconds()
                print_row([done, *memory, *sizes, *restart, round(1000 * (cpu - before) / every)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--windows", type=int, default=10_000)
    parser.add_argument(
        "--every", type=int, default=1000, help=f"windows between rows, a multiple of {AT_ONCE}"
    )
    parser.add_argument("--keep", type=Path, help="work in this folder, and leave it there")
    args, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        soak(args.keep or Path(scratch), args.windows, args.every, options)
