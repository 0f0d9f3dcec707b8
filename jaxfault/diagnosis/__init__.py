"""The methods, the classifier that users fit, and its explanations."""
