"""The kernel side: the norm ball, the perceptron, and ridge regression at any size."""
