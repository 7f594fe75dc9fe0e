"""Have a language model label a study's candidates."""
