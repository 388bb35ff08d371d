"""Figures and reports for fin whales."""
