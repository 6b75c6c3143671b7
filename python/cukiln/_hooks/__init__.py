"""Hooks for the frameworks. The program carries these files too, so they import no others."""
