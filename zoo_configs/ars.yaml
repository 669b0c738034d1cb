continuous:
  sigma: [0.1, 0.05, 0.02, 0.005]
  learning_rate: [0.05, 0.03, 0.01, 0.001]
