"""Makes up the order lines of a small grocer, as in orders.csv. No real sale is in them.

python examples/make_orders.py > examples/orders.csv
"""

import csv
import random
import sys
from collections.abc import Iterator
from datetime import date, timedelta

ORDERS = 600
# The chance that an order is for this purpose, and then that it holds each product.
PURPOSES = [
    (0.18, {"spaghetti": 0.9, "chopped tomatoes": 0.8, "parmesan": 0.55, "basil": 0.4, "red wine": 0.25}),
    (0.22, {"bread": 0.85, "butter": 0.65, "strawberry jam": 0.45, "orange juice": 0.3}),
    (0.16, {"coffee": 0.9, "whole milk": 0.6, "coffee filters": 0.35}),
    (0.12, {"black tea": 0.9, "shortbread": 0.55, "lemons": 0.3, "whole milk": 0.4}),
    (0.10, {"flour": 0.9, "eggs": 0.8, "sugar": 0.7, "butter": 0.6}),
    (0.08, {"tortilla chips": 0.9, "salsa": 0.75, "avocados": 0.5, "beer": 0.45}),
]
# Bought whatever the purpose.
STAPLES = {"whole milk": 0.25, "bananas": 0.25, "apples": 0.15, "bread": 0.12, "eggs": 0.12, "yogurt": 0.12}
STAPLES |= {"lemons": 0.05, "red wine": 0.05, "beer": 0.05, "sugar": 0.04, "avocados": 0.04, "shortbread": 0.03}
CHANCE_OF_DELIVERY, CHANCE_OF_RETURN = 0.4, 0.03


def order_lines(chance: random.Random) -> Iterator[tuple[int, date, str, int]]:
    for number in range(ORDERS):
        order, day = 10001 + number, date(2025, 3, 1) + timedelta(number // 20)
        lists = [products for share, products in PURPOSES if chance.random() < share] + [STAPLES]
        picked = [product for products in lists for product, share in products.items() if chance.random() < share]
        for product in dict.fromkeys(picked or [chance.choice(list(STAPLES))]):
            quantity = -1 if chance.random() < CHANCE_OF_RETURN else chance.choice([1, 1, 1, 2, 2, 3])
            yield order, day, product, quantity
        if chance.random() < CHANCE_OF_DELIVERY:
            yield order, day, "DELIVERY", 1


if __name__ == "__main__":
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(["order", "date", "product", "quantity"])
    writer.writerows(order_lines(random.Random(7)))
