from src.total import total


def test_quantities_count():
    assert total([(250, 2), (100, 1)]) == 600
