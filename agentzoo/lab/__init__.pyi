from .exact import Solution as Solution
from .exact import solve as solve
from .exact import solve_lqr as solve_lqr
from .exact import solve_mdp as solve_mdp
from .measuring import Measurement as Measurement
from .measuring import measure_gradient as measure_gradient
from .plotting import plot as plot
