"""The established methods that a new one is compared with."""
