"""An OpenAI-compatible server, asked in such a way that no answer is paid for twice."""
