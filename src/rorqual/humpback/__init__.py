"""Humpback whale song: units, phrases, themes and cycles."""
