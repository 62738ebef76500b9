"""General-purpose learners: small networks, RBMs and Gaussian mixtures."""
