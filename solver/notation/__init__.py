"""From the text of a formalization to its syntax."""
