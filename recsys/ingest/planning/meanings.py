"""What shops' names for events, and for the states of orders, mean."""

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Flags
from recsys.data.cells import by_distinct, composed, matches, text
from recsys.ingest.aliases import name_key, name_keys
from recsys.ingest.settings import MEANINGS, Meaning

_NAMES = frozendict(
    click=name_keys(
        "click clicks clicked click_item view views viewed view_item select_item item_view "
        "item_viewed product_view product_viewed view_product viewed_product product_click "
        "product_clicked view_content page_view detail detail_view pv 클릭 조회 상품조회 상품클릭"
    ),
    like=name_keys(
        "like likes liked like_item add_to_wishlist product_added_to_wishlist wishlist fav "
        "favorite favourite 좋아요 찜 찜하기 관심상품"
    ),
    cart=name_keys(
        "cart carts add_to_cart add_cart added_to_cart add_to_basket add_to_bag product_added "
        "product_added_to_cart 장바구니 장바구니담기 장바구니추가 담기"
    ),
    order=name_keys(
        "order orders ordered purchase purchases purchased purchase_success transaction buy "
        "bought order_completed ordered_product placed_order checkout_completed ecommerce_purchase "
        "구매 주문 결제 구매완료 주문완료 결제완료"
    ),
    # The rest of GA4's and Segment's shop events: the shop's own doing, an undoing, or a repeat
    # of what the cart holds.
    ignored=name_keys(
        "view_item_list view_promotion select_promotion view_search_results view_cart "
        "remove_from_cart begin_checkout add_shipping_info add_payment_info refund "
        "session_start first_visit user_engagement scroll search share login sign_up "
        "product_list_viewed product_list_filtered products_searched promotion_viewed "
        "promotion_clicked product_removed product_removed_from_wishlist cart_viewed "
        "checkout_started checkout_step_viewed checkout_step_completed payment_info_entered "
        "order_updated order_refunded order_cancelled"
    ),
)
KNOWN_EVENTS = frozendict({name: meaning for meaning in MEANINGS for name in _NAMES[meaning]})
REFUNDS = frozenset(
    name_keys("refund refunded order_refunded order_cancelled return returned 환불 반품")
)
"""Names of events that undo a purchase, unless they are given a meaning."""
OTTO_CODES: frozendict[str, Meaning] = frozendict({"0": "click", "1": "cart", "2": "order"})

_VOID = (
    r"(?i)cancel|refund|fail|void|declin|reject|denied|return(?:ed)?(?:\b|_)|charge.?back|expired|"
    r"abandon|trash|fraud|draft|stornier|erstattet|fehlgeschlagen|annul|rembours|reembols|"
    r"error|erreur|fehler|취소|환불|반품|실패|キャンセル|返品|返金|取消|退款|退货"
)
_STANDS = r"(?i)partial|^(?:not?|non|un)[-_ ]?(?:cancel|refund|return)|refundable|부분|철회|거부"
_SOUND = (
    r"(?i)^(?:wc-)?(?:complete|paid|pending|processing|shipped|delivered|fulfilled|on.hold|"
    r"authori[sz]ed|succe|approved|confirmed|invoiced|구매확정|배송|결제완료|입금)"
)
_YES = r"(?i)^(?:1|1\.0|t|true|y|yes)$|\d[-/.]\d+[-/.]"  # A flag, or the date when it happened.


def event_key(name: str) -> str:
    """
    >>> event_key("Add to Cart"), event_key("2.0")
    ('addtocart', '2')
    """
    return name_key(name).removesuffix(".0")


def is_void(states: pa.Array) -> Flags:
    """Which states mean that an order failed, or was cancelled or refunded in full.

    >>> is_void(pa.array(["wc-failed", "partially_refunded", "취소완료", None, "paid"])).tolist()
    [True, False, True, False, False]
    """
    coded = by_distinct(states)
    names = composed(text(coded.dictionary))
    return (matches(names, _VOID) & ~matches(names, _STANDS))[np.asarray(coded.indices)]


def is_order_state(cells: pa.Array) -> Flags:
    cells = composed(cells)
    is_short = matches(cells, "^.{1,30}$")
    return is_short & (matches(cells, _VOID) | matches(cells, _SOUND))


def is_void_flag_name(name: str) -> bool:
    """Whether a column such as `Cancelled at` or `is_refunded` says that an order is void."""
    bare = name_key(name).removeprefix("order").removeprefix("is")
    return (
        bare.startswith(("cancel", "refunded", "voided", "취소", "환불"))
        and bare.endswith(
            ("ed", "cancel", "at", "on", "date", "time", "flag", "여부", "일", "일시", "일자")
        )
        and not bare.endswith("reason")
    )


def is_yes(cells: pa.Array) -> Flags:
    return matches(text(cells), _YES)
