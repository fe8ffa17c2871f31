"""Pictures of graphs and of multi-world networks."""
