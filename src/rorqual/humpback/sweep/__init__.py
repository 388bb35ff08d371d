"""Searching the topic model's settings for those that agree best with annotations."""
