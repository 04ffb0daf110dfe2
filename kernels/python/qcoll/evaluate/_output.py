"""Prints progress, and formats the results as a table and as JSON."""

import json
import math
import time
from collections.abc import Callable
from typing import Any

PROGRESS_SECONDS = 2


class Progress:
    def __init__(self, work: int, say: Callable[[str], None]) -> None:
        self.work, self.done, self.say = work, 0, say
        self.started, self.said = time.monotonic(), -math.inf

    def start(self, what: str, work: int) -> None:
        now = time.monotonic()
        if now - self.said >= PROGRESS_SECONDS:
            left = (now - self.started) * (self.work - self.done) / max(self.done, 1)
            estimate = f", about {left:.0f} s left" if self.done else ""
            self.say(f"{self.done / self.work:.0%} done{estimate}; running {what}")
            self.said = now
        self.done += work


def as_json(result: dict[str, Any]) -> str:
    """Formats the result with six significant digits, and null for NaN and infinity."""
    plain = json.loads(
        json.dumps(result),
        parse_float=lambda digits: float(f"{float(digits):.6g}"),
        parse_constant=lambda _: None,
    )
    return json.dumps(plain, indent=1) + "\n"


def as_table(result: dict[str, Any]) -> str:
    columns = "{:13} {:>5}  {:>13} {:7} {:>9} {:>10} {:>8}  {}"
    hosts = f" on {result['hosts']} hosts" if result["hosts"] else ""
    title = "{model}: {layers} layers over {ranks} ranks{0}, {sum} sums, {tokens} tokens"
    lines = [
        title.format(hosts, **result),
        columns.format(
            "sent as", "group", "KL divergence", "", "top token", "perplexity", "SNR", "worst layer"
        ),
        columns.format("not split", "", "", "", "", f"{result['perplexity']:.3f}", "", ""),
    ]
    for row in result["formats"]:
        name = "/".join(filter(None, (row["format"], row["scale"])))
        divergence, error = row["kl_divergence"], row["kl_standard_error"]
        worst = row["worst_layers"][0]
        cells = (
            f"{name} floor" if row["mx_rule"] == "floor" else name,
            row["group"] or "",
            f"{divergence:.6f}",
            f"+-{error / divergence:.0%}" if error else "",
            f"{row['top_token_changed']:.1%}",
            f"{row['perplexity']:.3f}",
            f"{row['snr_db']:.1f} dB",
            f"{worst['median_token_snr_db']:.1f} dB {worst['name']}",
        )
        lines.append(columns.format(*cells))
    lines += [
        "KL divergence: nats per token from the model that is not split, +- one standard error.",
        "Top token: how often it changed. SNR: the median layer's. Worst layer: by median token.",
    ]
    return "\n".join(line.rstrip() for line in lines)
