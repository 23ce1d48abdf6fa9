"""The general procedure, and the killable workers that it runs in."""
