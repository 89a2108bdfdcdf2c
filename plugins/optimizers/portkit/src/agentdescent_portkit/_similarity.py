"""How alike two texts are, at no cost."""

import math
import re
from collections import Counter


def similarity(first: str, second: str) -> float:
    """The cosine of two texts' word counts, from 0 to 1."""
    a, b = (Counter(re.findall(r"\w+", text.casefold())) for text in (first, second))
    norms = math.hypot(*a.values()) * math.hypot(*b.values())
    return sum(n * b[word] for word, n in a.items()) / norms if norms else float(first == second)
