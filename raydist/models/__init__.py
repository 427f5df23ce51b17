"""Language models: how they are named and identified, and the engines that run them."""
