"""Run folders: written window by window, resumed after an interruption, and read back."""
