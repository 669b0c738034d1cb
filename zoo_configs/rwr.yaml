continuous:
  min_sigma: [0.2, 0.05, 0.02, 0.003]

CartPole-v1:
  total_steps: 300_000
  normalize_observations: true
  population: 128
  n_episodes: 2
  sigma: 0.25
  sharpness: 10.0
  min_sigma: [0.1, 0.025]

Acrobot-v1:
  total_steps: 2_000_000
  normalize_observations: true
  net_arch: [8]
  population: 64
  n_episodes: 8
  sigma: 0.5
  sharpness: 30.0
  min_sigma: [0.4, 0.1]

MountainCar-v0:
  total_steps: 3_000_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 3}
  population: 128
  n_episodes: 2
  sigma: 0.5
  sharpness: 5.0
  min_sigma: [0.2, 0.05]

MountainCarContinuous-v0:
  total_steps: 3_000_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 2}
  population: 128
  n_episodes: 2
  sigma: 0.25
  sharpness: 10.0
  min_sigma: [0.1, 0.025]

Pendulum-v1:
  total_steps: 8_000_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 3}
  population: 128
  n_episodes: 8
  sigma: 0.5
  sharpness: 20.0
  min_sigma: [0.25, 0.05]

agentzoo/MinimumMotorCommand-v0:
  total_steps: 600_000
  policy: dmp
  sigma: 3.0
  min_sigma: [0.5, 0.1, 0.02, 0.005]
  population: 64

agentzoo/TwoGoals-v0:
  total_steps: 600_000
  policy: dmp
  sigma: 3.0
  min_sigma: [0.5, 0.1, 0.02, 0.005]
  population: 64
