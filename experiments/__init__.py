"""The simulations of the two papers."""
