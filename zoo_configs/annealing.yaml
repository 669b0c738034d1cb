CartPole-v1:
  total_steps: 300_000
  normalize_observations: true
  population: 14
  n_episodes: 4
  sigma: 2.0
  temperature: 0.03

Acrobot-v1:
  total_steps: 2_000_000
  normalize_observations: true
  population: 14
  n_episodes: 32
  sigma: 2.0
  temperature: 0.03

MountainCar-v0:
  total_steps: 3_000_000
  normalize_observations: true
  policy: rbf
  policy_options: {per_axis: 6}
  population: 62
  n_episodes: 8
  sigma: 1.0
  temperature: 0.1

MountainCarContinuous-v0:
  total_steps: 3_000_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 2}
  population: 6
  n_episodes: 16
  sigma: 0.25
  temperature: 0.03

Pendulum-v1:
  total_steps: 10_000_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 2}
  population: 14
  n_episodes: 32
  sigma: 0.5
  temperature: 0.03

agentzoo/MinimumMotorCommand-v0:
  total_steps: 600_000
  policy: dmp
  sigma: 1.0
  sigma_range: 100.0
  n_episodes: 1

agentzoo/TwoGoals-v0:
  total_steps: 600_000
  policy: dmp
  sigma: 1.0
  sigma_range: 100.0
  n_episodes: 1
