"""What all servers and clients share."""
