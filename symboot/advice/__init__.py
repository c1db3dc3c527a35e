"""Which method to trust for n samples and d features, and by how much to correct it."""
