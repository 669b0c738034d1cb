continuous:
  sigma: [0.2, 0.05, 0.02, 0.005]
  learning_rate: [0.05, 0.02, 0.005, 0.001]

CartPole-v1:
  total_steps: 300_000
  normalize_observations: true
  population: 16
  sigma: [0.2, 0.05]
  learning_rate: [0.06, 0.015]

Acrobot-v1:
  total_steps: 2_000_000
  normalize_observations: true
  population: 64
  sigma: [0.4, 0.1]
  learning_rate: [0.12, 0.03]

MountainCar-v0:
  total_steps: 3_000_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 3}
  population: 256
  sigma: [0.1, 0.025]
  learning_rate: [0.06, 0.015]

MountainCarContinuous-v0:
  total_steps: 3_000_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 2}
  population: 128
  sigma: [0.2, 0.05]
  learning_rate: [0.03, 0.0075]

Pendulum-v1:
  total_steps: 3_000_000
  normalize_observations: true
  policy: rbf
  policy_options: {per_axis: 4}
  population: 64
  sigma: [0.8, 0.2]
  learning_rate: [0.12, 0.03]

agentzoo/MinimumMotorCommand-v0:
  total_steps: 600_000
  policy: dmp
  sigma: [0.3, 0.02]
  learning_rate: [0.3, 0.1, 0.02, 0.001]

agentzoo/TwoGoals-v0:
  total_steps: 600_000
  policy: dmp
  sigma: [0.3, 0.02]
  learning_rate: [0.3, 0.1, 0.02, 0.001]
