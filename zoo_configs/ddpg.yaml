default:
  total_steps: 30000
  learning_rate: [0.001, 0.0005, 0.0001]
