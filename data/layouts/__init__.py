"""From named columns to a question and its key: chats, options, worked solutions and the well-known sets."""
