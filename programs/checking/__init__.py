"""Finding what is wrong with a problem, proving it, and fixing it."""
