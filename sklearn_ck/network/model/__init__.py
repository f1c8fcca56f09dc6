"""A network as a function of its parameters: the finite realisation, and the infinite one."""
