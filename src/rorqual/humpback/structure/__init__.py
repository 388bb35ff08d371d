"""Song structure: units, phrases, themes and cycles, from audio or from a transcript."""
