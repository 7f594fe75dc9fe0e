"""What an item is: its record, references and dates."""
