"""The paper's kernel side: the best function in a norm ball, and the perceptron."""
