"""`explain`: what accounts for a gap."""
