"""Generated email. Its law is known, so the best possible accuracy is known too."""

from typing import Any

import numpy as np


def make_emails(n: int, rng: np.random.Generator) -> tuple[list[dict[str, Any]], np.ndarray]:
    """Emails and their labels, 1 for spam. Given the label, every word and field is independent."""
    common = "the to you and for your this we on is now please today with our new time all get here"
    work = "meeting notes draft lecture room agenda report lab exam thesis review data seminar "
    work += "slides marks library project tutor deadline minutes"
    sales = "free offer win cash prize click deal cheap bonus claim urgent discount winner gift "
    sales += "loan 100 exclusive guaranteed lucky jackpot"
    words = np.array([common.split(), work.split(), sales.split()])
    kinds = [[0.6, 0.29, 0.11], [0.6, 0.14, 0.26]]  # the shares of these rows in ham, and in spam
    popularity = 1 / np.arange(1, 21)
    outside = ["post.example", "shop.example", "campus.example.shop.example"]

    y = (rng.random(n) < 0.4).astype(int)
    emails = []
    for label in y:
        length = rng.integers(8, 25)
        rows = rng.choice(3, length, p=kinds[label])
        columns = rng.choice(20, length, p=popularity / popularity.sum())
        is_outsider = rng.random() < (0.3, 0.85)[label]
        domain = outside[rng.integers(3)] if is_outsider else "campus.example"
        pages = rng.integers(1000, size=rng.poisson((0.6, 2.0)[label]))
        emails.append(
            {
                "sender": f"user{rng.integers(100)}@{domain}",
                "links": [f"https://pages.example/{page}" for page in pages],
                "text": " ".join(words[rows, columns]).capitalize() + ".",
            }
        )
    return emails, y


def make_order_texts(n: int, rng: np.random.Generator) -> tuple[list[str], np.ndarray]:
    """Texts and labels. The two classes use the same words, and differ only in their order."""
    openings = ["This is", "We are sending", "Here is", "Please find"]
    endings = ["today", "for you", "as promised", "this week"]
    middles = ["work, not offers,", "offers, not work,"]
    y = rng.integers(2, size=n)
    return [f"{rng.choice(openings)} {middles[k]} {rng.choice(endings)}." for k in y], y
