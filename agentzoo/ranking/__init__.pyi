from .benching import bench as bench
from .board import Leaderboard as Leaderboard
from .board import leaderboard as leaderboard
from .tuning.search import Tuned as Tuned
from .tuning.search import tune as tune
