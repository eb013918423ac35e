"""What every served process shares: listening, health, reflection and tokens."""
