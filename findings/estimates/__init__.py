"""The pages of estimates, planning a sample, and repeating a study."""
