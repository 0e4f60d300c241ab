"""Apriori's levels."""
