continuous:
  learning_rate: [0.005, 0.003, 0.001]

CartPole-v1:
  total_steps: 150_000
  normalize_observations: true
  net_arch: []
  learning_rate: [0.1, 0.025]
  n_episodes: 8
  degree: 1
  gamma: 0.99

Acrobot-v1:
  total_steps: 300_000
  normalize_observations: true
  net_arch: []
  learning_rate: [0.1, 0.025]
  n_episodes: 8
  degree: 1
  gamma: 0.99

MountainCarContinuous-v0:
  total_steps: 2_000_000
  normalize_observations: true
  policy: rbf
  policy_options: {per_axis: 6}
  n_episodes: 32
  learning_rate: [0.05, 0.01]
  gamma: 0.999
  log_std_init: 1.5

Pendulum-v1:
  total_steps: 2_000_000
  normalize_observations: true
  policy: rbf
  policy_options: {per_axis: 4}
  learning_rate: [0.1, 0.01]
  n_episodes: 32
  degree: 3
  gamma: 0.98
  std: fixed
  log_std_init: 0.0

agentzoo/MinimumMotorCommand-v0:
  total_steps: 600_000
  policy: dmp
  gamma: 1.0
  std: fixed
  log_std_init: -4.0
  learning_rate: [0.3, 0.1, 0.005]
  form: episode
  baseline: optimal

agentzoo/TwoGoals-v0:
  total_steps: 600_000
  policy: dmp
  gamma: 1.0
  std: fixed
  log_std_init: -4.0
  learning_rate: [0.3, 0.1, 0.005]
  form: episode
  baseline: optimal

MountainCar-v0:
  total_steps: 1_000_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 3}
  n_episodes: 64
  learning_rate: [0.3, 0.05]
  gamma: 1.0

LunarLander-v3:
  total_steps: 800_000
  normalize_observations: true
  net_arch: []
  n_episodes: 32
  n_envs: 32
  gamma: 0.995
  learning_rate: [0.1, 0.01]
  max_episode_steps: 400

LunarLanderContinuous-v3:
  total_steps: 800_000
  normalize_observations: true
  net_arch: []
  n_episodes: 32
  n_envs: 32
  gamma: 0.995
  learning_rate: [0.1, 0.01]
  max_episode_steps: 400
  log_std_init: -0.5

Swimmer-v5:
  total_steps: 400_000
  normalize_observations: true
  net_arch: []
  gamma: 1.0
  log_std_init: 0.0
  learning_rate: [0.1, 0.02]
  n_episodes: 16
  max_episode_steps: 400

Hopper-v5:
  total_steps: 400_000
  normalize_observations: true
  net_arch: []
  gamma: 0.999
  log_std_init: 0.0
  learning_rate: [0.06, 0.02]
  n_episodes: 16

HalfCheetah-v5:
  total_steps: 400_000
  normalize_observations: true
  net_arch: []
  gamma: 0.97
  log_std_init: -1.0
  learning_rate: [0.04, 0.01]
  n_episodes: 16
  max_episode_steps: 200
