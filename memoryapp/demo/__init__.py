"""The invented project that `memoryapp demo` serves."""
