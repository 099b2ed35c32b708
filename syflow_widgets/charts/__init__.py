"""Binned summaries, and the charts and the report drawn from them."""
