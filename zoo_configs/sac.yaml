default:
  total_steps: 30000
