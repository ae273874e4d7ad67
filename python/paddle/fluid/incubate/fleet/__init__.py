"""Training on several processes, behind Fleet's interface."""
