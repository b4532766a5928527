"""Memory files that people bring, and the ones that we write. `sources` is the way in."""
