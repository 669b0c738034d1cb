default:
  learning_rate: [0.001, 0.0003, 0.00005]

discrete:
  activation: tanh

CartPole-v1:
  total_steps: 60_000
  normalize_observations: true
  n_steps: 64
  learning_rate: [0.001, 0.00001]

Acrobot-v1:
  total_steps: 150_000
  normalize_observations: true
  learning_rate: [0.001, 0.0001]
  n_epochs: 4

MountainCar-v0:
  total_steps: 400_000
  normalize_observations: true
  n_steps: 64
  n_epochs: 4
  gae_lambda: 0.98
  learning_rate: [0.001, 0.0001]

MountainCarContinuous-v0:
  total_steps: 200_000
  normalize_observations: true
  n_steps: 256
  n_epochs: 4
  gamma: 0.999
  gae_lambda: 0.98
  log_std_init: 1.0
  learning_rate: [0.001, 0.0001]

Pendulum-v1:
  total_steps: 150_000
  normalize_observations: true
  n_steps: 200
  learning_rate: [0.002, 0.0001]
  gamma: 0.97
  log_std_init: 0.0

LunarLander-v3:
  total_steps: 600_000
  normalize_observations: true
  n_steps: 256
  gamma: 0.999
  gae_lambda: 0.98
  ent_coef: [0.01, 0.0]
  learning_rate: [0.001, 0.0005, 0.00002]

LunarLanderContinuous-v3:
  total_steps: 600_000
  normalize_observations: true
  n_steps: 256
  gamma: 0.999
  gae_lambda: 0.98
  ent_coef: [0.01, 0.0]
  learning_rate: [0.001, 0.0005, 0.00002]
  log_std_init: -0.5
  activation: tanh
