"""The tools that only read."""

from collections.abc import Callable

from worldhost import Ctx, ToolError
from worldhost_retail import records
from worldhost_retail.arguments import OrderId, UserId, Zip
from worldhost_retail.records import Record


def find_user_id_by_email(ctx: Ctx, email: str) -> str:
    """Identify a customer by email address, and return the user id.

    Args:
        email: The address, in any letter case.
    """
    # SQLite's own case folding covers only ASCII.
    wanted = email.lower()
    for user in ctx.db.rows("SELECT user_id, email FROM users ORDER BY position"):
        if user["email"].lower() == wanted:
            return str(user["user_id"])
    raise ToolError("not_found", "No customer has that email address.")


def find_user_id_by_name_zip(ctx: Ctx, first_name: str, last_name: str, zip: Zip) -> str:
    """Identify a customer by name and zip code, and return the user id.

    Use it when the customer has no email address to give, or that address finds nobody.

    Args:
        first_name: The first name, in any letter case.
        last_name: The last name, in any letter case.
    """
    wanted = first_name.lower(), last_name.lower()
    for user in ctx.db.rows("SELECT * FROM users WHERE zip = ? ORDER BY position", zip):
        if (user["first_name"].lower(), user["last_name"].lower()) == wanted:
            return str(user["user_id"])
    raise ToolError("not_found", "No customer has that name and zip code.")


def get_user_details(ctx: Ctx, user_id: UserId) -> Record:
    """Show a customer's name, address, email, payment methods and order ids."""
    return records.user_record(ctx.db, user_id)


def get_order_details(ctx: Ctx, order_id: OrderId) -> Record:
    """Show an order's status, address, items, shipments and payments."""
    return records.order_record(ctx.db, order_id)


def get_product_details(ctx: Ctx, product_id: str) -> Record:
    """Show a product and all its variants, with their options, prices and availability.

    Args:
        product_id: The product's id, which is not the id of any of its items.
    """
    return records.product_record(ctx.db, product_id)


def get_item_details(ctx: Ctx, item_id: str) -> Record:
    """Show the options, price and availability of one variant of a product.

    Args:
        item_id: The item's id, which is not its product's id.
    """
    return records.variant_record(records.find_variant(ctx.db, item_id))


def list_all_product_types(ctx: Ctx) -> dict[str, str]:
    """List the name and product id of everything that the shop sells, by name."""
    products = ctx.db.rows("SELECT name, product_id FROM products ORDER BY name")
    return {product["name"]: product["product_id"] for product in products}


def transfer_to_human_agents(ctx: Ctx, summary: str) -> str:
    """Hand the customer to a person, when asked to or when no tool can meet the request.

    Args:
        summary: What the customer needs.
    """
    return "Transfer successful"


TOOLS: tuple[Callable[..., object], ...] = (
    find_user_id_by_email,
    find_user_id_by_name_zip,
    get_user_details,
    get_order_details,
    get_product_details,
    get_item_details,
    list_all_product_types,
    transfer_to_human_agents,
)
