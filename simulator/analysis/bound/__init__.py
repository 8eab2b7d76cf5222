"""The conditional-variance bound of Theorem 6, and each corrector's foresight against it."""
