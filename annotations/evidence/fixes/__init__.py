"""Which changes fix an item: the links, the one rule that counts them, and corrections by people."""
