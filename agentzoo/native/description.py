"""Describes a torch policy in the arrays that compiled code reads."""

import numpy as np

from agentzoo.data.spaces import Array
from agentzoo.models.features import Cosines, Polynomial, RadialBases
from agentzoo.models.heads import Gaussian, Greedy, Softmax
from agentzoo.models.lookup import Lookup
from agentzoo.models.networks import Dense
from agentzoo.models.policy import Policy
from agentzoo.native import bases, choice
from agentzoo.native.network import RELU, TANH

_BASES = {Polynomial: bases.POLYNOMIAL, Cosines: bases.COSINES, RadialBases: bases.RADIAL}
_LINKS = {"exp": choice.EXP, "softplus": choice.SOFTPLUS, "identity": choice.IDENTITY}
_NO_CONSTANTS = np.zeros((0, 0), np.float32)


def describe_network(policy: Policy) -> tuple[Array, int, int, Array, Array]:
    """The fields of a `Network` before its weights. Without a twin, it has no sizes."""
    network = policy.network if policy.has_compiled_twin else None
    sizes: tuple[int, ...] = ()
    activation, basis, constants = TANH, bases.IDENTITY, _NO_CONSTANTS
    if isinstance(network, Lookup):
        sizes, basis = (network.cells.size, network.outputs), bases.CELLS
        constants = network.cells.constants.numpy(force=True)
    elif isinstance(network, Dense):
        sizes, activation = network.sizes, RELU if network.activation == "relu" else TANH
        if network.features is not None:
            basis, constants = (
                _BASES[type(network.features)],
                network.features.constants.numpy(force=True),
            )
    return (
        np.array(sizes, np.int64),
        activation,
        basis,
        constants,
        policy.normalizer.affine.numpy(force=True),
    )


def describe_head(policy: Policy) -> Array:
    """The `entries` of `choose`."""
    actions, head = policy.spaces.actions, policy.head
    entries = np.zeros((actions.size, choice.CEILING + 1))
    entries[:, choice.CENTRE], entries[:, choice.RADIUS] = actions.centre, actions.radius
    entries[:, choice.LOW], entries[:, choice.HIGH] = actions.limits
    entries[:, choice.SQUASHED] = head.squashed.numpy(force=True)
    entries[:, choice.HEAD] = choice.DETERMINISTIC
    if isinstance(head, Softmax):
        entries[:, choice.HEAD] = choice.GREEDY if isinstance(head, Greedy) else choice.SOFTMAX
        entries[:, choice.CHOICES] = actions.counts
    elif isinstance(head, Gaussian):
        entries[:, choice.HEAD] = _LINKS[head.link]
        entries[:, choice.OFFSET :] = head.offset, head.floor, head.ceiling
    largest = np.finfo(np.float32).max
    return entries.clip(-largest, largest).astype(np.float32)
