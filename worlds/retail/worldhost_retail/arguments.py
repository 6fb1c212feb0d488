"""The arguments that several tools share, described once."""

from typing import Annotated

from pydantic import Field

OrderId = Annotated[str, Field(description="The order's id, with its leading #: '#W0000000'.")]
UserId = Annotated[str, Field(description="The customer's id, such as 'ada_lee_0001'.")]
PaymentMethodId = Annotated[
    str, Field(description="One of the customer's payment methods, such as 'gift_card_0000000'.")
]
ItemIds = Annotated[
    list[str], Field(description="Ids of items in the order. Repeat an id to name several units.")
]
NewItemIds = Annotated[
    list[str],
    Field(description="For each of item_ids in turn, an available variant of the same product."),
]
Address1 = Annotated[str, Field(description="The street and number.")]
Address2 = Annotated[str, Field(description="The suite or apartment; '' if there is none.")]
City = Annotated[str, Field(description="The city's name.")]
State = Annotated[str, Field(description="The state's two letters, such as 'CO'.")]
Country = Annotated[str, Field(description="The country, such as 'USA'.")]
Zip = Annotated[str, Field(description="The zip code, as text.")]
