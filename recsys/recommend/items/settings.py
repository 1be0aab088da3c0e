"""The parameters of the lists for items."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from recsys.core.settings import CliFlag, Settings, Swept

ItemList = Literal["together", "similar"]
ITEM_LISTS: tuple[ItemList, ...] = get_args(ItemList)


class ItemListSettings(Settings):
    """What counts as evidence in the lists for items."""

    least_shared: Annotated[int | None, CliFlag(), Swept(())] = Field(
        None,
        ge=1,
        le=1000,
        title="Minimum support",
        description="The orders, or sessions with views, that two items must share in the lists "
        "for items. By default 3, and 2 in a small log.",
    )
