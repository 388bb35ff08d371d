"""How alike the songs of different singers, years and places are."""
