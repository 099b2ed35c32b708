"""Normalising flows that are trained by gradient. Their modules load torch and nflows."""
