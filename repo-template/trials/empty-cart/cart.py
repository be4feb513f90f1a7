"""What a cart costs, in cents."""

SHIPPING = 499
FREE_SHIPPING_FROM = 5_000


def total(prices: list[int]) -> int:
    goods = sum(prices)
    return goods if goods >= FREE_SHIPPING_FROM else goods + SHIPPING
