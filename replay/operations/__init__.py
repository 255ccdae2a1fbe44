"""Operations: folding logs into them, their requests, and what people decide about them."""
