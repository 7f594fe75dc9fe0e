"""What a study reads of an item: its text, its links and its measured values."""
