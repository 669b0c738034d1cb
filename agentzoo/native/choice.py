"""The compiled action heads: from a network's outputs to one lane's action."""

import math

from agentzoo.data.spaces import Array
from agentzoo.native.cache import inline
from agentzoo.native.keys import normal, uniform

# `entries` has these float32 columns, and a row for each entry of the action. LOW and HIGH are in
# policy units. OFFSET, FLOOR and CEILING are a Gaussian head's.
HEAD, CENTRE, RADIUS, LOW, HIGH, SQUASHED, CHOICES, OFFSET, FLOOR, CEILING = range(10)
# The heads. A Gaussian is known by its link.
SOFTMAX, GREEDY, DETERMINISTIC, EXP, SOFTPLUS, IDENTITY = range(6)

Exploration = tuple[bool, float, float, float]
"""A request's `deterministic`, `epsilon`, `temperature` and `noise_std`."""

# An episode's first counters are kept for drawing its start.
_START_COUNTERS = 1 << 16


@inline
def choose(
    entries: Array,
    exploration: Exploration,
    outputs: Array,
    actions: Array,
    lane: int,
    key: int,
    time: int,
) -> None:
    """Fill `actions[:, lane]`. Outputs that are not finite give an action that is not."""
    deterministic, epsilon, temperature, noise_std = exploration
    size, head = len(entries), entries[0, HEAD]
    counter = _START_COUNTERS + time * (2 * size + 1)
    at_random = epsilon > 0 and uniform(key, counter) < epsilon
    first = 0
    for entry in range(size):
        draw = counter + 1 + 2 * entry
        if head <= GREEDY:
            count = int(entries[entry, CHOICES])
            if at_random:
                actions[entry, lane] = int(uniform(key, draw) * count)
            else:
                # So cold a softmax is an argmax that breaks ties at random.
                coldness = 1 / temperature if temperature else 1.0 if head == SOFTMAX else 1e100
                share = -1.0 if deterministic else uniform(key, draw)
                actions[entry, lane] = _pick(outputs, first, count, lane, share, coldness)
            first += count
        elif at_random:
            actions[entry, lane] = limit(entries, entry, 2 * uniform(key, draw) - 1)
        else:
            action = outputs[entry, lane]
            if head >= EXP and not deterministic:
                action += _std(entries, entry, outputs[size + entry, lane]) * normal(key, draw)
            chosen = math.tanh(action) if entries[entry, SQUASHED] else action
            if head == DETERMINISTIC and noise_std:
                chosen += noise_std * normal(key, draw)
            # A Gaussian's sample is scored as it was drawn, so only the env gets it clipped.
            chosen = limit(entries, entry, chosen) if head == DETERMINISTIC else chosen
            actions[entry, lane] = chosen + (action - action)


@inline
def only_clips(entries: Array, exploration: Exploration) -> bool:
    """Whether `choose` would do no more than clip the outputs, as for most searches."""
    _, epsilon, _, noise_std = exploration
    plain = entries[0, HEAD] == DETERMINISTIC and not epsilon and not noise_std
    for entry in range(len(entries)):
        plain &= not entries[entry, SQUASHED]
    return bool(plain)


@inline
def _std(entries: Array, entry: int, level: float) -> float:
    level, link, floor = level + entries[entry, OFFSET], entries[entry, HEAD], entries[entry, FLOOR]
    if link == EXP:
        std = math.exp(level) + floor
    elif link == SOFTPLUS:
        std = max(level, 0.0) + math.log1p(math.exp(-abs(level))) + floor
    else:
        std = max(level, floor)
    capped: float = min(std, entries[entry, CEILING])
    return capped


@inline
def _pick(logits: Array, first: int, count: int, lane: int, share: float, coldness: float) -> float:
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
        total += _weight(coldness * (logits[first + choice, lane] - top))
    left = share * total
    for choice in range(count - 1):
        left -= _weight(coldness * (logits[first + choice, lane] - top))
        if left < 0:
            return choice + poison
    return count - 1 + poison


@inline
def _weight(gap: float) -> float:
    """exp(gap), without the call in the common cases."""
    return 1.0 if gap == 0 else 0.0 if gap < -40 else math.exp(gap)


@inline
def limit(entries: Array, entry: int, action: float) -> float:
    """`action` clipped to the space, in the policy's units."""
    clipped: float = min(max(action, entries[entry, LOW]), entries[entry, HIGH])
    return clipped


@inline
def add_noise(entries: Array, noise: Array, actions: Array, lane: int) -> None:
    for entry in range(len(noise)):
        action = actions[entry, lane]
        actions[entry, lane] = limit(entries, entry, action + noise[entry]) + (action - action)
