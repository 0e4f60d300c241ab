"""What every step needs of the engine: coders, shuffles, memory, progress and cancellation."""
