"""From distances between many models to a whole matrix, a map and an order."""
