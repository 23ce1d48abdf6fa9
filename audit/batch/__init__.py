"""Running a bank through OpenAI's Batch API."""
