"""The recipe of the fixture `trading`."""

from worldhost import Instance

PRODUCTS = [
    ("KETTLE", "Stovetop kettle", 4200),
    ("MUG", "Stoneware mug", 1400),
    ("GRINDER", "Hand grinder", 6900),
    ("FILTERS", "Paper filters, 100", 650),
]


def trading(instance: Instance) -> None:
    """A small shop with three paid orders."""
    with instance.bulk() as ctx:
        ctx.worlds.shop.db.executemany("INSERT INTO products VALUES (?, ?, ?)", PRODUCTS)
    for sku, quantity in (("KETTLE", 1), ("MUG", 4), ("FILTERS", 2)):
        instance.call("shop_place_order", sku=sku, quantity=quantity)
    instance.call("eu_create_charge", cents=12000)
    instance.call("create_issue", title="Kettles arrive with dented lids")
