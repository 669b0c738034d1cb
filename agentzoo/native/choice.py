"""The compiled action heads: from a network's outputs to one lane's action."""

import math
from typing import NamedTuple

from agentzoo.data.spaces import Array
from agentzoo.native.cache import inline
from agentzoo.native.keys import normal, uniform

SOFTMAX, GREEDY, GAUSSIAN, DETERMINISTIC = range(4)
CENTRE, RADIUS, LOW, HIGH, SQUASHED, CHOICES = range(6)

# An episode's first counters are kept for drawing its start.
_START_COUNTERS = 1 << 16


class Chooser(NamedTuple):
    head: int
    entries: Array
    """`[action size, 6]` float32: the columns named above. LOW and HIGH are in policy units."""


@inline
def choose(
    chooser: Chooser,
    deterministic: bool,
    epsilon: float,
    outputs: Array,
    actions: Array,
    lane: int,
    key: int,
    time: int,
) -> None:
    """Fill `actions[:, lane]`. Outputs that are not finite give an action that is not."""
    entries = chooser.entries
    size = len(entries)
    counter = _START_COUNTERS + time * (2 * size + 1)
    at_random = epsilon > 0 and uniform(key, counter) < epsilon
    first = 0
    for entry in range(size):
        draw = counter + 1 + 2 * entry
        if chooser.head <= GREEDY:
            count = int(entries[entry, CHOICES])
            if at_random:
                actions[entry, lane] = int(uniform(key, draw) * count)
            else:
                share = -1.0 if deterministic or chooser.head == GREEDY else uniform(key, draw)
                actions[entry, lane] = _pick(outputs, first, count, lane, share)
            first += count
        elif at_random:
            actions[entry, lane] = limit(entries, entry, 2 * uniform(key, draw) - 1)
        elif chooser.head == GAUSSIAN:
            action = outputs[entry, lane]
            if not deterministic:
                action += math.exp(outputs[size + entry, lane]) * normal(key, draw)
            actions[entry, lane] = action
        else:
            action = outputs[entry, lane]
            squashed = math.tanh(action) if entries[entry, SQUASHED] else action
            actions[entry, lane] = limit(entries, entry, squashed) + (action - action)


@inline
def _pick(logits: Array, first: int, count: int, lane: int, share: float) -> float:
    """The choice at which the probabilities add up to `share`; if negative, the likeliest."""
    best, top, poison = 0, logits[first, lane], 0.0
    for choice in range(count):
        logit = logits[first + choice, lane]
        best, top = (choice, logit) if logit > top else (best, top)
        poison += logit - logit
    if share < 0:
        return best + poison
    total = 0.0
    for choice in range(count):
        total += math.exp(logits[first + choice, lane] - top)
    left = share * total
    for choice in range(count - 1):
        left -= math.exp(logits[first + choice, lane] - top)
        if left < 0:
            return choice + poison
    return count - 1 + poison


@inline
def limit(entries: Array, entry: int, action: float) -> float:
    """`action` clipped to the space, in the policy's units."""
    clipped: float = min(max(action, entries[entry, LOW]), entries[entry, HIGH])
    return clipped


@inline
def add_noise(chooser: Chooser, noise: Array, actions: Array, lane: int) -> None:
    for entry in range(len(noise)):
        action = actions[entry, lane]
        actions[entry, lane] = limit(chooser.entries, entry, action + noise[entry]) + (
            action - action
        )
