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
  total_steps: 1_000_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 3}
  learning_rate: [0.1, 0.02]
  log_std_init: 0.0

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
