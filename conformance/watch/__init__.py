"""`lockyard watch` on Redis and Valkey, beside lockyard's own audit of the same traffic."""
