"""Values that are measured from the evidence, such as the size of a fix."""
