"""IGD (Lin et al., NeurIPS 2025): a language model that writes the next title, tuned and decoded over a trie."""
