default:
  learning_rate: [0.001, 0.0003, 0.00005]
