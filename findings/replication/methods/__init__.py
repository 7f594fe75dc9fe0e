"""The methods. They are written from the records, so they say what happened and not what was planned."""
