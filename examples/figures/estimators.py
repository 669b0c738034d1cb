"""Five gradient estimators on the scalar LQR, at a gain of -0.15 and a log sigma of -1.2."""

from typing import Any

from drawing import FOLDER

from agentzoo import lab

WEIGHTS = [-0.15, 0.0, -1.2]
METHODS: dict[str, tuple[str, dict[str, Any]]] = {
    "fd, own seeds": ("fd", {"method": "central", "sigma": 0.02, "common_seeds": False}),
    "fd, common seeds": ("fd", {"method": "central", "sigma": 0.02}),
    "REINFORCE": ("reinforce", {"form": "episode", "baseline": "optimal"}),
    "GPOMDP": ("gpomdp", {}),
    "eNAC": ("enac", {"ridge": 1e-6, "against": "natural"}),
    "NAC": ("nac", {"gae_lambda": 0.0, "against": "natural"}),
}


def main() -> None:
    results = {}
    for label, (name, settings) in METHODS.items():
        # Finite differences use a deterministic policy, which has no sigma.
        weights = WEIGHTS[:2] if name == "fd" else WEIGHTS
        results[label] = one = lab.measure_gradient(
            name, episodes=(8, 32, 128), repeats=40, weights=weights, **settings
        )
        print(label, "variance", one.variance.round(4), "angle", one.angle.round(1))
    lab.plot(results, FOLDER / "estimators.png")


if __name__ == "__main__":
    main()
