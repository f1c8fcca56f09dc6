"""Three ways to solve the ridge problem, and the choice among them."""
