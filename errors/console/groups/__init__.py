"""Groups of logs and what people decide about them."""
