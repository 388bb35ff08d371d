"""Training detectors on labelled audio, and exporting them. Needs the 'train' extra."""
