"""Read the fuzzer's findings as items."""
