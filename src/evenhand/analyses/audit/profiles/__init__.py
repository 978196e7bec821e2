"""Legal profiles: the tables that a law or a regulator asks for, beside the plain audit."""
