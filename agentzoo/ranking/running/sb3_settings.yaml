# Settings of the SB3 entrants: the values that RL Baselines3 Zoo 2.9.2 publishes, with those of each
# MuJoCo v4 env used for v5. Other envs get SB3's defaults. A pair is a linear schedule.
sb3-a2c:
  Acrobot-v1:
    {normalize: true, n_envs: 16, ent_coef: 0.0}
  CartPole-v1:
    {n_envs: 8, ent_coef: 0.0}
  HalfCheetah-v5:
    {normalize: true}
  Hopper-v5:
    {normalize: true}
  LunarLander-v3:
    {n_envs: 8, gamma: 0.995, n_steps: 5, learning_rate: [0.00083, 0.0], ent_coef: 1.0e-05}
  LunarLanderContinuous-v3:
    {normalize: true, n_envs: 4, ent_coef: 0.0, max_grad_norm: 0.5, n_steps: 8, gae_lambda: 0.9,
      vf_coef: 0.4, gamma: 0.99, use_rms_prop: true, normalize_advantage: false, learning_rate: [
        0.0007, 0.0], use_sde: true, policy_kwargs: {log_std_init: -2, ortho_init: false}}
  MountainCar-v0:
    {normalize: true, n_envs: 16, ent_coef: 0.0}
  MountainCarContinuous-v0:
    {normalize: true, n_envs: 4, n_steps: 100, ent_coef: 0.0, use_sde: true, sde_sample_freq: 16,
      policy_kwargs: {log_std_init: 0.0, ortho_init: false}}
  Pendulum-v1:
    {normalize: true, n_envs: 8, ent_coef: 0.0, max_grad_norm: 0.5, n_steps: 8, gae_lambda: 0.9,
      vf_coef: 0.4, gamma: 0.9, use_rms_prop: true, normalize_advantage: false, learning_rate: [
        0.0007, 0.0], use_sde: true, policy_kwargs: {log_std_init: -2, ortho_init: false}}
  Swimmer-v5:
    {normalize: true, gamma: 0.9999}
sb3-ppo:
  Acrobot-v1:
    {normalize: true, n_envs: 16, n_steps: 256, gae_lambda: 0.94, gamma: 0.99, n_epochs: 4, ent_coef: 0.0}
  CartPole-v1:
    {n_envs: 8, n_steps: 32, batch_size: 256, gae_lambda: 0.8, gamma: 0.98, n_epochs: 20, ent_coef: 0.0,
      learning_rate: [0.001, 0.0], clip_range: [0.2, 0.0]}
  HalfCheetah-v5:
    {normalize: true, n_envs: 1, batch_size: 64, n_steps: 512, gamma: 0.98, learning_rate: 2.0633e-05,
      ent_coef: 0.000401762, clip_range: 0.1, n_epochs: 20, gae_lambda: 0.92, max_grad_norm: 0.8,
      vf_coef: 0.58096, policy_kwargs: {log_std_init: -2, ortho_init: false, activation_fn: relu,
        net_arch: {pi: [256, 256], vf: [256, 256]}}}
  Hopper-v5:
    {normalize: true, n_envs: 1, batch_size: 32, n_steps: 512, gamma: 0.999, learning_rate: 9.80828e-05,
      ent_coef: 0.00229519, clip_range: 0.2, n_epochs: 5, gae_lambda: 0.99, max_grad_norm: 0.7,
      vf_coef: 0.835671, policy_kwargs: {log_std_init: -2, ortho_init: false, activation_fn: relu,
        net_arch: {pi: [256, 256], vf: [256, 256]}}}
  LunarLander-v3:
    {n_envs: 16, n_steps: 1024, batch_size: 64, gae_lambda: 0.98, gamma: 0.999, n_epochs: 4, ent_coef: 0.01}
  LunarLanderContinuous-v3:
    {n_envs: 16, n_steps: 1024, batch_size: 64, gae_lambda: 0.98, gamma: 0.999, n_epochs: 4, ent_coef: 0.01}
  MountainCar-v0:
    {normalize: true, n_envs: 16, n_steps: 16, gae_lambda: 0.98, gamma: 0.99, n_epochs: 4, ent_coef: 0.0}
  MountainCarContinuous-v0:
    {normalize: true, n_envs: 1, batch_size: 256, n_steps: 8, gamma: 0.9999, learning_rate: 7.77e-05,
      ent_coef: 0.00429, clip_range: 0.1, n_epochs: 10, gae_lambda: 0.9, max_grad_norm: 5, vf_coef: 0.19,
      use_sde: true, policy_kwargs: {log_std_init: -3.29, ortho_init: false}}
  Pendulum-v1:
    {n_envs: 4, n_steps: 1024, gae_lambda: 0.95, gamma: 0.9, n_epochs: 10, ent_coef: 0.0, learning_rate: 0.001,
      clip_range: 0.2, use_sde: true, sde_sample_freq: 4}
  Swimmer-v5:
    {normalize: true, gamma: 0.9999, n_envs: 4, n_steps: 1024, batch_size: 256, learning_rate: 0.0006,
      gae_lambda: 0.98}
sb3-ddpg:
  HalfCheetah-v5:
    {learning_starts: 10000, noise_type: normal, noise_std: 0.1, train_freq: 1, gradient_steps: 1,
      learning_rate: 0.001, batch_size: 256, policy_kwargs: {net_arch: [400, 300]}}
  Hopper-v5:
    {learning_starts: 10000, noise_type: normal, noise_std: 0.1, train_freq: 1, gradient_steps: 1,
      learning_rate: 0.001, batch_size: 256, policy_kwargs: {net_arch: [400, 300]}}
  LunarLanderContinuous-v3:
    {gamma: 0.98, buffer_size: 200000, learning_starts: 10000, noise_type: normal, noise_std: 0.1,
      gradient_steps: 1, train_freq: 1, learning_rate: 0.001, policy_kwargs: {net_arch: [400,
          300]}}
  MountainCarContinuous-v0:
    {noise_type: ou, noise_std: 0.5, gradient_steps: 1, train_freq: 1, learning_rate: 0.001, batch_size: 256,
      policy_kwargs: {net_arch: [400, 300]}}
  Pendulum-v1:
    {gamma: 0.98, buffer_size: 200000, learning_starts: 10000, noise_type: normal, noise_std: 0.1,
      gradient_steps: 1, train_freq: 1, learning_rate: 0.001, policy_kwargs: {net_arch: [400,
          300]}}
  Swimmer-v5:
    {learning_starts: 10000, noise_type: normal, noise_std: 0.1, train_freq: 1, gradient_steps: 1,
      learning_rate: 0.001, batch_size: 256, policy_kwargs: {net_arch: [400, 300]}, gamma: 0.9999}
sb3-td3:
  HalfCheetah-v5:
    {learning_starts: 10000, noise_type: normal, noise_std: 0.1, train_freq: 1, gradient_steps: 1,
      learning_rate: 0.001, batch_size: 256, policy_kwargs: {net_arch: [400, 300]}}
  Hopper-v5:
    {learning_starts: 10000, noise_type: normal, noise_std: 0.1, train_freq: 1, gradient_steps: 1,
      learning_rate: 0.001, batch_size: 256, policy_kwargs: {net_arch: [400, 300]}}
  LunarLanderContinuous-v3:
    {gamma: 0.98, buffer_size: 200000, learning_starts: 10000, noise_type: normal, noise_std: 0.1,
      gradient_steps: 1, train_freq: 1, learning_rate: 0.001, policy_kwargs: {net_arch: [400,
          300]}}
  MountainCarContinuous-v0:
    {noise_type: ou, noise_std: 0.5, gradient_steps: 1, train_freq: 1, learning_rate: 0.001, batch_size: 256,
      policy_kwargs: {net_arch: [400, 300]}}
  Pendulum-v1:
    {gamma: 0.98, buffer_size: 200000, learning_starts: 10000, noise_type: normal, noise_std: 0.1,
      gradient_steps: 1, train_freq: 1, learning_rate: 0.001, policy_kwargs: {net_arch: [400,
          300]}}
  Swimmer-v5:
    {learning_starts: 10000, noise_type: normal, noise_std: 0.1, train_freq: 1, gradient_steps: 1,
      learning_rate: 0.001, batch_size: 256, policy_kwargs: {net_arch: [400, 300]}, gamma: 0.9999}
sb3-sac:
  HalfCheetah-v5:
    {learning_starts: 10000}
  Hopper-v5:
    {learning_starts: 10000}
  LunarLanderContinuous-v3:
    {batch_size: 256, learning_rate: [0.00073, 0.0], buffer_size: 1000000, ent_coef: auto, gamma: 0.99,
      tau: 0.01, train_freq: 1, gradient_steps: 1, learning_starts: 10000, policy_kwargs: {net_arch: [
          400, 300]}}
  MountainCarContinuous-v0:
    {learning_rate: 0.0003, buffer_size: 50000, batch_size: 512, ent_coef: 0.1, train_freq: 32,
      gradient_steps: 32, gamma: 0.9999, tau: 0.01, learning_starts: 0, use_sde: true, policy_kwargs: {
        log_std_init: -3.67, net_arch: [64, 64], use_expln: true}}
  Pendulum-v1:
    {learning_rate: 0.001}
  Swimmer-v5:
    {learning_starts: 10000, gamma: 0.999}
sb3-dqn:
  Acrobot-v1:
    {learning_rate: 0.00063, batch_size: 128, buffer_size: 50000, learning_starts: 0, gamma: 0.99,
      target_update_interval: 250, train_freq: 4, gradient_steps: -1, exploration_fraction: 0.12,
      exploration_final_eps: 0.1, policy_kwargs: {net_arch: [256, 256]}}
  CartPole-v1:
    {learning_rate: 0.0023, batch_size: 64, buffer_size: 100000, learning_starts: 1000, gamma: 0.99,
      target_update_interval: 10, train_freq: 256, gradient_steps: 128, exploration_fraction: 0.16,
      exploration_final_eps: 0.04, policy_kwargs: {net_arch: [256, 256]}}
  LunarLander-v3:
    {learning_rate: 0.00063, batch_size: 128, buffer_size: 50000, learning_starts: 0, gamma: 0.99,
      target_update_interval: 250, train_freq: 4, gradient_steps: -1, exploration_fraction: 0.12,
      exploration_final_eps: 0.1, policy_kwargs: {net_arch: [256, 256]}}
  MountainCar-v0:
    {learning_rate: 0.004, batch_size: 128, buffer_size: 10000, learning_starts: 1000, gamma: 0.98,
      target_update_interval: 600, train_freq: 16, gradient_steps: 8, exploration_fraction: 0.2,
      exploration_final_eps: 0.07, policy_kwargs: {net_arch: [256, 256]}}
