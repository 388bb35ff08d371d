"""Signal processing that both species share."""
