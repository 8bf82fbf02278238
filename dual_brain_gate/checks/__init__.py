"""What the gate can establish without a model."""
