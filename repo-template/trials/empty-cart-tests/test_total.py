import unittest

from cart import total


class Total(unittest.TestCase):
    def test_an_empty_cart_is_free(self) -> None:
        self.assertEqual(total([]), 0)

    def test_a_free_sample_still_has_to_be_shipped(self) -> None:
        self.assertEqual(total([0]), 499)

    def test_shipping_is_as_before(self) -> None:
        self.assertEqual(total([4_999]), 5_498)
        self.assertEqual(total([2_500, 2_500]), 5_000)
