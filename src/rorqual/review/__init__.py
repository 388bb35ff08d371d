"""The local page on which a person sees, hears and corrects a study's results."""
