"""Figures and the offline HTML reports."""
