import unittest

from pages import has_next, page_count


class Paging(unittest.TestCase):
    def test_a_part_of_a_page_counts(self) -> None:
        self.assertEqual([page_count(n, 10) for n in (1, 20, 21)], [1, 2, 3])

    def test_the_last_page_can_be_reached(self) -> None:
        self.assertTrue(has_next(21, 2, 10))
        self.assertFalse(has_next(21, 3, 10))
        self.assertFalse(has_next(20, 2, 10))
