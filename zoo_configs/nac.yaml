CartPole-v1:
  total_steps: 60_000
  normalize_observations: true
  target_kl: [0.01, 0.002]
  n_steps: 128

Acrobot-v1:
  total_steps: 100_000
  normalize_observations: true
  target_kl: [0.03, 0.005]
  n_steps: 200
  gae_lambda: 0.7

MountainCar-v0:
  total_steps: 800_000
  normalize_observations: true
  policy: polynomial
  policy_options: {degree: 3}
  critic: fourier
  critic_options: {order: 7}
  solver: matrix_free
  n_steps: 512
  target_kl: [0.1, 0.02]
  gae_lambda: 0.95
  cg_damping: 0.001

MountainCarContinuous-v0:
  total_steps: 300_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 3}
  critic: fourier
  n_steps: 256
  gamma: 0.999
  gae_lambda: 0.98
  log_std_init: 1.0
  target_kl: [0.05, 0.01]

Pendulum-v1:
  total_steps: 200_000
  normalize_observations: true
  critic: fourier
  critic_options: {order: 3}
  solver: matrix_free
  policy: fourier
  policy_options: {order: 3}
  target_kl: [0.2, 0.05]
  n_steps: 200
  gae_lambda: 0.7
  gamma: 0.98
  log_std_init: 0.0

agentzoo/TwoState-v0:
  total_steps: 20_000
  policy: table
  critic: table
  solver: lstd
  gae_lambda: 0.0
  gamma: 0.9
  n_steps: 32
  target_kl: 0.05

agentzoo/LQR-v0:
  total_steps: 50_000
  policy: linear
  critic: polynomial
  solver: lstd
  gae_lambda: 0.0
  gamma: 0.95
  n_steps: 100
  n_envs: 8
  target_kl: 0.05
  log_std_init: -1.5
  normalize_observations: false

LunarLander-v3:
  total_steps: 600_000
  normalize_observations: true
  n_envs: 32
  n_steps: 256
  gamma: 0.995
  gae_lambda: 0.97
  target_kl: [0.03, 0.03, 0.01, 0.002]
  max_episode_steps: 400

LunarLanderContinuous-v3:
  total_steps: 600_000
  normalize_observations: true
  n_envs: 32
  n_steps: 256
  gamma: 0.995
  gae_lambda: 0.97
  target_kl: [0.03, 0.03, 0.01, 0.002]
  max_episode_steps: 400
  log_std_init: -0.5

Swimmer-v5:
  total_steps: 300_000
  normalize_observations: true
  critic: linear
  n_envs: 16
  n_steps: 500
  gamma: 0.999
  gae_lambda: 0.97
  target_kl: 0.1
  log_std_init: 0.0

Hopper-v5:
  total_steps: 400_000
  normalize_observations: true
  net_arch: [64, 64]
  critic: mlp
  gae_lambda: 0.95
  target_kl: [0.03, 0.03, 0.01]
  cg_damping: 20.0
  n_critic_updates: 10
  log_std_init: 0.0

HalfCheetah-v5:
  total_steps: 600_000
  normalize_observations: true
  net_arch: [32, 32]
  activation: relu
  critic: linear
  n_steps: 256
  target_kl: [0.1, 0.04, 0.01]
  gamma: 0.97
  gae_lambda: 0.9
  log_std_init: -1.0
  max_episode_steps: 200
