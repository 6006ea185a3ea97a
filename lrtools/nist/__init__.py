"""The NIST evaluations: their corpora as the LDC ships them."""
