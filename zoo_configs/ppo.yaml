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
  total_steps: 2_000_000
  normalize_observations: true
  net_arch: [32, 32]
  n_steps: 256
  batch_size: 1024
  n_epochs: 4
  learning_rate: [0.005, 0.0002]
  max_episode_steps: 300

MountainCar-v0:
  total_steps: 1_000_000
  normalize_observations: true
  policy: rbf
  policy_options: {per_axis: 6}
  critic: fourier
  critic_options: {order: 5}
  n_steps: 256
  n_epochs: 4
  batch_size: 512
  gae_lambda: 0.97
  learning_rate: [0.03, 0.003]

MountainCarContinuous-v0:
  total_steps: 200_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 5}
  critic: fourier
  n_steps: 512
  n_epochs: 4
  batch_size: 1024
  gamma: 0.999
  gae_lambda: 0.9
  log_std_init: 0.5
  std: fixed
  learning_rate: [0.02, 0.002]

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
  rescale_values: false
  max_episode_steps: 400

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
  rescale_values: false
  max_episode_steps: 400
