"""The settings that every algorithm has, and the types for declaring more."""

from typing import Annotated, Any, ClassVar, Literal, Self

import torch
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from agentzoo.models.heads import StdSource
from agentzoo.models.networks import Activation, Initialization
from agentzoo.models.optimizer import Rule


def _whole(value: Any) -> Any:
    """Let `1e6` and `1_000_000` through as text too. `True` is no count."""
    if isinstance(value, bool):
        raise PydanticCustomError("whole_number", "Input should be a whole number")
    return float(value) if isinstance(value, str) else value


def _name_or_class(value: Any) -> Any:
    if not (isinstance(value, str) or callable(value)):
        raise PydanticCustomError("network", "Input should be a name or a torch module class")
    return value


Whole = Annotated[int, Field(ge=0, le=10**15), BeforeValidator(_whole)]
Count = Annotated[int, Field(ge=1, le=10**15), BeforeValidator(_whole)]
Several = Annotated[int, Field(ge=2, le=10**15), BeforeValidator(_whole)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Layers = Annotated[
    tuple[Count, ...],
    Field(max_length=100),
    BeforeValidator(lambda value: [value] if isinstance(value, int) else value),
]
Normalization = bool | Literal["mild"]
NetworkChoice = Annotated[Any, AfterValidator(_name_or_class)]


def setting(default: Any, meaning: str, tune: tuple[float, float] | list[Any] | None = None) -> Any:
    """Declare a setting. `tune` is what a search may try: a `(low, high)` range, or a list."""
    if tune is None:
        return Field(default, description=meaning)
    search: dict[str, Any] = {"range" if isinstance(tune, tuple) else "choices": list(tune)}
    return Field(default, description=meaning, json_schema_extra=search)


class Settings(BaseModel):
    """Subclass this to add an algorithm's own settings, or to change a default."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True, defer_build=True
    )

    per_env_steps: ClassVar[str | None] = None
    """The setting that is scaled to keep the batch's size when an env fixes `n_envs`."""

    total_steps: Count = setting(500_000, "The budget of env steps, which schedules span.")
    n_envs: Annotated[Count, Field(le=1 << 20)] = setting(16, "How many envs run side by side.")
    gamma: Fraction = setting(0.99, "The discount factor.")
    policy: NetworkChoice = setting("mlp", "A registered policy, or your own torch module class.")
    policy_options: dict[str, Any] = setting({}, "Keywords for that policy.")
    action_bins: Annotated[Several, Field(le=10_000)] | None = setting(
        None, "Choose each continuous action from this many values."
    )
    net_arch: Layers = setting((64, 64), "The width of each hidden layer.")
    activation: Activation = setting("tanh", "The hidden layers' activation.")
    initialization: Initialization = setting("orthogonal", "How layers start; uniform is torch's.")
    normalize_observations: Normalization = setting(
        "mild", "Standardise observations; mild never shrinks those that start near 0."
    )
    max_episode_steps: Count | None = setting(None, "Cut training episodes at this length.")
    log_every: Count | None = setting(
        None, "Steps between log rows; by default 1/200 of the budget."
    )
    backend: Literal["auto", "gymnasium"] = setting(
        "auto", "gymnasium always steps the env itself."
    )
    compile: bool | Literal["auto"] = setting("auto", "Compile updates; auto once a run is long.")
    threads: Count | None = setting(
        None, "Cores for collecting; all by default. No effect on results."
    )
    torch_threads: Annotated[Count, Field(le=1024)] = setting(
        1, "Cores for updates; changes rounding."
    )
    schedules: dict[str, tuple[float, ...]] = Field(default={}, exclude=True)
    """For each float setting that was given as a list: values evenly spaced over the budget."""

    def at(self, steps: int) -> Self:
        """These settings, with each schedule's value after `steps` steps."""
        progress = min(steps / self.total_steps, 1.0)
        values = {}
        for name, knots in self.schedules.items():
            position = progress * (len(knots) - 1)
            index = min(int(position), len(knots) - 2)
            values[name] = knots[index] + (position - index) * (knots[index + 1] - knots[index])
        return self.model_copy(update=values)

    def as_given(self) -> dict[str, Any]:
        """Every setting, in a form that `make` accepts."""
        values = {name: value for name, value in self if name != "schedules"}
        return values | {name: list(knots) for name, knots in self.schedules.items()}


class StochasticSettings(Settings):
    """For algorithms whose policy explores by sampling."""

    log_std_init: Annotated[float, Field(ge=-20, le=10)] = setting(
        -1.5, "A Gaussian's first log standard deviation; actions span -1 to 1.", tune=(-2.5, 0.5)
    )
    std: StdSource = setting(
        "free", "Its standard deviation is free, fixed, or depends on the state."
    )
    std_link: Literal["exp", "softplus"] = setting("exp", "What keeps that above 0.")
    min_std: NonNegative = setting(0.0, "A floor that is added to it.")
    squash: bool = setting(False, "Pass samples through tanh at the bounds, instead of clipping.")


class OptimizerSettings(Settings):
    """For algorithms that let the user choose their optimiser."""

    optimizer: Rule | type[torch.optim.Optimizer] = setting(
        "adam", "adam, rmsprop, sgd, or a torch.optim class, which is never compiled."
    )
    optimizer_options: dict[str, Any] = setting({}, "eps; or any keywords for that class.")

    @model_validator(mode="after")
    def _options_are_known(self) -> Self:
        options, eps = self.optimizer_options, self.optimizer_options.get("eps", 1.0)
        valid = set(options) <= {"eps"} and isinstance(eps, float) and eps > 0
        if isinstance(self.optimizer, str) and not valid:
            raise ValueError(f"the only option of {self.optimizer} is eps, a number above 0")
        return self


class CriticSettings(Settings):
    """For algorithms that have a critic."""

    critic: NetworkChoice = setting("mlp", "A registered critic, or your own torch module class.")
    critic_options: dict[str, Any] = setting({}, "Keywords for that critic.")
    critic_net_arch: Layers | None = setting(None, "The critic's layers, if not net_arch.")
    critic_activation: Activation | None = setting(None, "The critic's, if not activation.")
    rescale_values: bool = setting(True, "Fit the critic on a logarithmic scale.")
