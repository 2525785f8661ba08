"""The only state: blobs named by their bytes, results named by their recipes, and readable names."""
