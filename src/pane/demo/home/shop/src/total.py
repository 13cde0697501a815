def total(lines):
    """In cents."""
    return sum(price * n for price, n in lines)
