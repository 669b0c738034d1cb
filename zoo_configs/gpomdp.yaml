continuous:
  learning_rate: [0.03, 0.01, 0.002]

CartPole-v1:
  total_steps: 150_000
  normalize_observations: true
  learning_rate: [0.02, 0.005]
  n_episodes: 8
  gamma: 1.0

Acrobot-v1:
  total_steps: 300_000
  normalize_observations: true
  learning_rate: [0.1, 0.025]
  n_episodes: 16
  gamma: 0.99

MountainCar-v0:
  total_steps: 1_000_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 3}
  learning_rate: [0.1, 0.02]

MountainCarContinuous-v0:
  total_steps: 1_500_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 3}
  gamma: 1.0
  log_std_init: 0.7
  learning_rate: [0.05, 0.005]
  n_episodes: 32

Pendulum-v1:
  total_steps: 2_000_000
  normalize_observations: true
  policy: rbf
  policy_options: {per_axis: 4}
  learning_rate: [0.1, 0.01]
  n_episodes: 32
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

agentzoo/TwoGoals-v0:
  total_steps: 600_000
  policy: dmp
  gamma: 1.0
  std: fixed
  log_std_init: -4.0
  learning_rate: [0.3, 0.1, 0.005]
