"""Algorithm 1, its optimisers, and the rules that pace, stop and judge a run."""
