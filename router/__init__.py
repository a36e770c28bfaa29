"""Which attempts a candidate gets, and when the evidence is enough."""
