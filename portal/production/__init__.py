"""What an operator does to a whole instance: back it up, restore it, and examine it."""
