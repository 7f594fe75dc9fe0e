"""The classifier, which learns from a study's decisions and suggests codes."""
