"""One DQN and double DQN trainer, the agents that it trains, and their export to ONNX."""
