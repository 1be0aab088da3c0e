"""The lines of a shop's export that are no products: postage, fees, vouchers and bookkeeping."""

import numpy as np
from pydantic import Field

from recsys.core.arrays import Flags
from recsys.data.catalogue import Catalogue
from recsys.data.cells import matches
from recsys.recommend.list_rules.base import ListRule
from recsys.recommend.list_rules.facts import ItemFacts, plain_words
from recsys.recommend.list_rules.matching import Texts

_CERTAIN = (
    "fees?|postage|surcharges?|charges|vouchers?|commission|versandkosten|gutschein|gebühr|"
    r"\S*(?:배송비|택배비|포장비|수수료)|送料|手数料|运费"
)
_LIKELY = (
    f"{_CERTAIN}|shipping|delivery|carriage|freight|handling|charge|discounts?|coupons?|refunds?|"
    "adjust|adjustment|manual|samples|rounding|deposit|gratuity|tip|tax|vat|donation|insurance|"
    "gift card|gift certificate|shipping protection|versand|porto|rabatt|pfand|livraison|"
    "gift ?wrap(?:ping)?|선물 ?포장|"
    "frais de port|env[ií]o|spedizione|verzendkosten|할인|쿠폰|적립금"
)
_BESIDE = (
    r"and|of|on|de|the|next|same|day|express|standard|free|flat|rate|extra|additional|priority|"
    r"international|domestic|overseas|local|home|bank|card|cash|service|small|order|packing|"
    r"economy|ground|overnight|business|working|days|hours|to|서비스|"
    r"packaging|return|sales|cost|costs|bad|debt|gift|gastos|frais|spese|di|추가|기본|반품|\d+"
)
_FEE_NAME = (
    rf"^(?:(?:{_BESIDE}) )*(?:{_LIKELY})(?: (?:{_LIKELY}|{_BESIDE}))*$|"  # Nothing else is said,
    rf"(?:^| )(?:{_CERTAIN})(?: \d+)*$"  # or the name ends in what it is.
)
_RARE = 0.05


class Fees(ListRule):
    """Keeps out the lines that look like postage, fees, vouchers or bookkeeping."""

    keep: Texts = Field((), title="Not fees", description="Ids of products that look like fees.")

    def excluded(self, items: ItemFacts) -> Flags:
        looks = np.any(list(fee_signs(items.catalogue).values()), axis=0)
        return np.asarray(looks & ~items.catalogue.among(self.keep))

    @property
    def title(self) -> str:
        return "no fees or postage"


def fee_signs(catalogue: Catalogue) -> dict[str, Flags]:
    """For each sign of a line that is no product, the items that show it.

    >>> import pyarrow as pa
    >>> names = ["Next Day Carriage", "FRENCH CARRIAGE LANTERN", "Gift Voucher £20.00", "배송비"]
    >>> fee_signs(Catalogue(pa.array(list("1234")), pa.array(names)))["its name"].tolist()
    [True, False, True, True]
    """
    signs = {"its id": matches(plain_words(catalogue.ids), _FEE_NAME)}
    if catalogue.names is not None:
        signs = {"its name": matches(plain_words(catalogue.names), _FEE_NAME)} | signs
    if (prices := catalogue.prices) is not None:
        is_free = prices < 0.01
        # Where many cost nothing, a zero stands for a price that is not known.
        signs["it costs nothing"] = is_free & (is_free.mean() < _RARE)
    return signs
