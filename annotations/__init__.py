"""Studies and the work done in them: codebooks, teams, selection, rounds, labels, predictions, import and export."""
