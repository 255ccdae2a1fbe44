"""Stored logs that a feed's reader failed on. They wait here, and the logs behind them go on."""
