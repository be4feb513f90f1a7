"""Splits a list into pages, which count from 1."""


def page_count(items: int, size: int) -> int:
    return items // size


def page(items: list[str], number: int, size: int) -> list[str]:
    return items[(number - 1) * size : number * size]


def has_next(items: int, number: int, size: int) -> bool:
    return number < items // size
