default:
  learning_rate: [0.001, 0.0003, 0.00005]

discrete:
  activation: tanh

CartPole-v1:
  total_steps: 200_000
  normalize_observations: true
  net_arch: []
  critic_net_arch: [32, 32]
  critic_activation: relu
  gamma: 0.99
  n_steps: 64
  gae_lambda: 1.0
  learning_rate: [0.01, 0.002]

Acrobot-v1:
  total_steps: 800_000
  normalize_observations: true
  gamma: 0.99
  learning_rate: [0.001, 0.0001]

MountainCarContinuous-v0:
  total_steps: 1_000_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 3}
  critic: fourier
  n_steps: 512
  gamma: 0.99
  gae_lambda: 1.0
  log_std_init: 0.5
  std: fixed
  learning_rate: [0.05, 0.005]

Pendulum-v1:
  total_steps: 4_000_000
  normalize_observations: true
  policy: rbf
  policy_options: {per_axis: 4}
  critic: fourier
  std: fixed
  log_std_init: 0.0
  n_envs: 100
  n_steps: 200
  gae_lambda: 1.0
  learning_rate: [0.08, 0.008]

MountainCar-v0:
  total_steps: 8_000_000
  normalize_observations: true
  policy: rbf
  policy_options: {per_axis: 6}
  critic: fourier
  critic_options: {order: 5}
  n_steps: 128
  gamma: 0.99
  gae_lambda: 0.97
  learning_rate: [0.04, 0.01]

LunarLander-v3:
  total_steps: 1_000_000
  normalize_observations: true
  n_envs: 32
  n_steps: 256
  gamma: 0.995
  learning_rate: [0.15, 0.03]
  max_episode_steps: 400
  gae_lambda: 1.0
  net_arch: []
  critic: linear

LunarLanderContinuous-v3:
  total_steps: 1_000_000
  normalize_observations: true
  n_envs: 32
  n_steps: 256
  gamma: 0.995
  learning_rate: [0.15, 0.03]
  max_episode_steps: 400
  log_std_init: -0.5
  gae_lambda: 1.0
  net_arch: []
  critic: linear

Swimmer-v5:
  total_steps: 300_000
  normalize_observations: true
  gamma: 0.995
  log_std_init: 0.0
  n_steps: 500
  gae_lambda: 1.0
  learning_rate: [0.1, 0.02]
  net_arch: []
  critic: linear

Hopper-v5:
  total_steps: 500_000
  normalize_observations: true
  gamma: 0.995
  log_std_init: 0.0
  n_steps: 256
  gae_lambda: 1.0
  learning_rate: [0.08, 0.03]
  net_arch: []
  critic: linear

HalfCheetah-v5:
  total_steps: 300_000
  normalize_observations: true
  gamma: 0.97
  log_std_init: -1.0
  n_steps: 64
  gae_lambda: 0.9
  learning_rate: [0.002, 0.0002]
  max_episode_steps: 200
  activation: tanh
