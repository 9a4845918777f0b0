"""The score's part at model sizes: honest and faulty kernels on data like a user's own."""
