"""From songs to findings: note types, intervals, trends, changes and presence."""
