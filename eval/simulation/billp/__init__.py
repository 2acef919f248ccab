"""BiLLP (Shi et al., 2024): a recommender that plans for the whole visit, and learns in words from earlier ones."""
