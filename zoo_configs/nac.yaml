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
  total_steps: 400_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 3}
  critic: fourier
  n_steps: 256
  target_kl: [0.1, 0.005]
  gae_lambda: 0.95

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
  total_steps: 500_000
  normalize_observations: true
  net_arch: [32]
  critic: linear
  n_steps: 256
  target_kl: [0.03, 0.005]
  gamma: 0.995
  gae_lambda: 0.97

LunarLanderContinuous-v3:
  total_steps: 500_000
  normalize_observations: true
  net_arch: [32]
  critic: linear
  n_steps: 256
  target_kl: [0.03, 0.005]
  gamma: 0.995
  gae_lambda: 0.97
  log_std_init: -0.5

Swimmer-v5:
  total_steps: 300_000
  normalize_observations: true
  critic: linear
  n_envs: 4
  n_steps: 500
  gamma: 0.999
  gae_lambda: 0.97
  target_kl: 0.1
  log_std_init: 0.0

Hopper-v5:
  total_steps: 1_000_000
  normalize_observations: true
  net_arch: [32, 32]
  critic: linear
  n_envs: 8
  n_steps: 256
  target_kl: [0.04, 0.02, 0.01, 0.002]
  gamma: 0.995
  gae_lambda: 0.97
  log_std_init: -0.3

HalfCheetah-v5:
  total_steps: 1_500_000
  normalize_observations: true
  net_arch: [32, 32]
  activation: relu
  critic: linear
  n_steps: 256
  target_kl: [0.1, 0.04, 0.01]
  gamma: 0.97
  gae_lambda: 0.9
  log_std_init: -1.0
