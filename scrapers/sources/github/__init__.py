"""Read issues and pull requests from GitHub's APIs."""
