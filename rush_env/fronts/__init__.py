"""What `rush_agents` may import beside the public names. Each module is a list of names."""
