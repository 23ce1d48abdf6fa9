"""What help and errors suggest."""

EXAMPLE_MODEL = "openai/gpt-6-sol"  # a test holds the manual to this name
