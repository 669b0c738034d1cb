"""Reads back what the W&B client wrote in offline mode."""

import json
import struct
from types import SimpleNamespace

from wandb.proto.wandb_internal_pb2 import Record

BLOCK, HEADER = 32768, 7


def records(file):
    """A record is cut into chunks so that none crosses the end of a block."""
    data, at, payload = file.read_bytes(), HEADER, b""
    while at + HEADER <= len(data):
        if (left := -at % BLOCK) and left < HEADER:
            at += left
            continue
        _, size, kind = struct.unpack_from("<IHB", data, at)
        payload += data[at + HEADER : at + HEADER + size]
        at += HEADER + size
        if kind in (1, 4):
            yield Record.FromString(payload)
            payload = b""


def values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def read_runs(folder):
    """Each offline run under `folder`, oldest first."""
    runs = []
    for file in sorted(folder.glob("**/offline-run-*/*.wandb"), key=lambda f: f.stat().st_mtime_ns):
        run = SimpleNamespace(folder=file.parent, rows=[], config={}, axes={}, artifacts=[])
        for record in records(file):
            match record.WhichOneof("record_type"):
                case "run":
                    run.about = record.run
                    run.config |= values(record.run.config.update)
                case "config":
                    run.config |= values(record.config.update)
                case "history":
                    run.rows.append(values(record.history.item))
                case "metric":
                    run.axes[record.metric.name] = record.metric.step_metric
                case "artifact":
                    run.artifacts.append(record.artifact)
                case "exit":
                    run.exit_code = record.exit.exit_code
        runs.append(run)
    return runs
