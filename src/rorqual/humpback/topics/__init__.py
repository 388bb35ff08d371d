"""The MBARI topic model: sound becomes frames, frames become words, and runs of words become documents."""
