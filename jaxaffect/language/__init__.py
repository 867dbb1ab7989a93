"""The words of English posts: which express sentiment, and which merely go with a label."""
