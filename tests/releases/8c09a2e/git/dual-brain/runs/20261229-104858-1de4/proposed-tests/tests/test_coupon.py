from shop.cart import goods


def test_large():
    assert goods([(300, 1)], "WELCOME") == 0
