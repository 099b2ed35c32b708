"""Binned summaries, and the Altair charts drawn from them. Only `density` loads Altair."""
