"""Figures and reports for humpback whales."""
