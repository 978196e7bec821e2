"""`verify`: the kernel replays a certificate, and its premises are recomputed from evidence."""
