"""Answers, the events that decide an item, the function that decides, and the reader of labels."""
