CartPole-v1:
  total_steps: 80_000
  normalize_observations: true
  net_arch: [32]
  critic: linear
  target_kl: [0.01, 0.001]
  cg_damping: 0.1

Acrobot-v1:
  total_steps: 400_000
  normalize_observations: true
  net_arch: [32, 32]
  n_steps: 256
  target_kl: [0.03, 0.003]

MountainCar-v0:
  total_steps: 800_000
  normalize_observations: true
  policy: polynomial
  policy_options: {degree: 3}
  critic: fourier
  critic_options: {order: 7}
  n_steps: 512
  target_kl: [0.1, 0.02]
  gae_lambda: 0.95
  cg_damping: 0.001

MountainCarContinuous-v0:
  total_steps: 400_000
  normalize_observations: true
  policy: fourier
  policy_options: {order: 5}
  critic: fourier
  n_steps: 512
  target_kl: [0.03, 0.01]
  gae_lambda: 0.9
  cg_damping: 0.01
  log_std_init: 0.5
  std: fixed

Pendulum-v1:
  total_steps: 150_000
  normalize_observations: true
  net_arch: [32]
  critic: fourier
  gamma: 0.97
  gae_lambda: 0.8
  n_steps: 200
  log_std_init: 0.0
  target_kl: [0.1, 0.02]
  cg_damping: 0.1

LunarLander-v3:
  total_steps: 600_000
  normalize_observations: true
  net_arch: []
  critic: linear
  n_envs: 32
  n_steps: 256
  gamma: 0.995
  gae_lambda: 0.97
  target_kl: [0.03, 0.03, 0.01, 0.002]
  cg_damping: 0.01
  max_episode_steps: 400

LunarLanderContinuous-v3:
  total_steps: 600_000
  normalize_observations: true
  net_arch: []
  critic: linear
  n_envs: 32
  n_steps: 256
  gamma: 0.995
  gae_lambda: 0.97
  target_kl: [0.03, 0.03, 0.01, 0.002]
  cg_damping: 0.01
  max_episode_steps: 400
  log_std_init: -0.5

Swimmer-v5:
  total_steps: 300_000
  normalize_observations: true
  net_arch: []
  critic: linear
  n_envs: 16
  n_steps: 500
  gamma: 0.999
  gae_lambda: 0.97
  target_kl: 0.1
  log_std_init: 0.0
  cg_damping: 0.1

Hopper-v5:
  total_steps: 1_000_000
  normalize_observations: true
  target_kl: [0.03, 0.03, 0.015, 0.005]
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
  cg_damping: 0.1
  max_episode_steps: 200
