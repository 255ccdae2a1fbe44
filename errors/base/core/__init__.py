"""Small pieces that every package uses. It holds no models."""
