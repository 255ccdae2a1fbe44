"""One request or one user across phone, services and replays."""
