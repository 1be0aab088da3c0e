"""The names that shops give to columns and events."""

import re
import unicodedata

from recsys.events.settings import Meaning, Reading


def plain(name: str) -> str:
    """A name without what makes no difference: letter case, spaces and separators.

    >>> plain(" Lineitem SKU"), plain("add_to-Cart"), plain("-1")
    ('lineitemsku', 'addtocart', '-1')
    """
    return re.sub(r"[\s_\ufeff]|-(?=\D)", "", unicodedata.normalize("NFKC", name).casefold())


def _names(text: str) -> tuple[str, ...]:
    return tuple(map(plain, text.split()))


COLUMN_ALIASES = {
    "session": _names(
        "session session_id user_session ga_session_id session_key session_no visit_id visit sid "
        "세션 세션id 세션아이디 세션번호 방문id 방문번호"
    ),
    "user": _names(
        "user_pseudo_id user user_id user_no visitor_id visitor customer_id customer_no client_id "
        "member_id member_no uid customer email 사용자 사용자id 사용자아이디 사용자번호 유저 "
        "유저id 회원 회원id 회원아이디 회원번호 고객 고객id 고객아이디 고객번호"
    ),
    "item": _names(
        "aid item_id item_no product_id product_no stock_code lineitem_sku sku sku_id item_code "
        "product_code article_id goods_no items.item_id item product 상품id 상품아이디 상품번호 "
        "상품코드 제품id 제품번호 제품코드 품목코드 아이템id 아이템 상품"
    ),
    "time": _names(
        "ts timestamp event_timestamp event_time datetime event_datetime invoice_date created_at "
        "occurred_at ordered_at order_time time 타임스탬프 일시 이벤트일시 이벤트시간 이벤트시각 "
        "발생일시 발생시각 주문일시 구매일시 결제일시 주문시간 시각 시간"
    ),
    "type": _names(
        "event_type event_name event action action_type behavior_type behavior interaction type "
        "이벤트 이벤트명 이벤트유형 이벤트타입 이벤트종류 행동 행동유형 액션 유형 타입"
    ),
    "item_name": _names(
        "item_name product_name lineitem_name product_title items.item_name title description "
        "상품명 상품이름 제품명 품목명 아이템명"
    ),
    "order": _names(
        "order_id order_no order_number invoice_no invoice invoice_id invoice_number basket_id "
        "transaction_id receipt_no order 주문번호 주문id 거래번호 영수증번호"
    ),
    "quantity": _names("quantity qty lineitem_quantity 수량 주문수량 구매수량"),
    "date": _names(
        "date event_date order_date purchase_date 날짜 일자 주문일 주문일자 구매일 구매일자"
    ),
    "offset": _names("timeframe time_offset offset_ms"),
}
"""For each role, the likeliest name first."""

COLUMN_NAMES = frozenset(name for names in COLUMN_ALIASES.values() for name in names)

_EVENT_ALIASES: dict[Meaning, tuple[str, ...]] = {
    "click": _names(
        "0 0.0 click clicks clicked click_item view views viewed view_item select_item item_view "
        "product_view product_viewed pv 클릭 조회 상품조회 상품클릭"
    ),
    "like": _names(
        "like likes liked like_item add_to_wishlist wishlist fav favorite favourite 좋아요 찜 "
        "찜하기 관심상품"
    ),
    "cart": _names(
        "1 1.0 cart carts add_to_cart add_cart added_to_cart add_to_basket 장바구니 장바구니담기 "
        "장바구니추가 담기"
    ),
    "order": _names(
        "2 2.0 order orders ordered purchase purchases purchased purchase_success transaction buy "
        "구매 주문 결제 구매완료 주문완료 결제완료"
    ),
}
EVENT_MEANINGS = {name: meaning for meaning, names in _EVENT_ALIASES.items() for name in names}


def meanings_of(reading: Reading) -> dict[str, Meaning]:
    """The meaning of each `plain` event name. The user's own come before the known ones."""
    return EVENT_MEANINGS | {plain(name): meaning for name, meaning in reading.events}
