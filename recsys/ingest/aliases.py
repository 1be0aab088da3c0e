"""What a column's name says about its role."""

import re
import unicodedata
from functools import lru_cache


def name_key(name: str) -> str:
    """A name without what makes no difference: letter case, spaces and separators.

    >>> name_key(" Lineitem SKU"), name_key("add_to-Cart"), name_key("-1")
    ('lineitemsku', 'addtocart', '-1')
    """
    return re.sub(r"[\s_\ufeff]|-(?=\D)", "", unicodedata.normalize("NFKC", name).casefold())


def name_keys(text: str) -> tuple[str, ...]:
    return tuple(map(name_key, text.split()))


_USUAL = frozendict(
    session=name_keys(
        "session session_id user_session ga_session_id session_key session_no visit_id visit sid "
        "세션 세션id 세션아이디 세션번호 방문id 방문번호"
    ),
    user=name_keys(
        "user_pseudo_id user user_id user_no visitor_id visitor customer_id customer_no client_id "
        "member_id member_no uid customer email 사용자 사용자id 사용자아이디 사용자번호 유저 "
        "유저id 회원 회원id 회원아이디 회원번호 고객 고객id 고객아이디 고객번호"
    ),
    item=name_keys(
        "aid item_id item_no product_id product_no stock_code lineitem_sku sku sku_id item_code "
        "product_code article_id goods_no item product 상품id 상품아이디 상품번호 상품코드 제품id "
        "제품번호 제품코드 품목코드 아이템id 아이템 상품"
    ),
    time=name_keys(
        "ts timestamp event_timestamp event_time datetime event_datetime invoice_date created_at "
        "occurred_at ordered_at order_time derived_tstamp time 타임스탬프 일시 이벤트일시 "
        "이벤트시간 이벤트시각 발생일시 발생시각 주문일시 구매일시 결제일시 주문시간 시각 시간"
    ),
    type=name_keys(
        "event_type event_name event action action_type behavior_type behavior interaction type "
        "이벤트 이벤트명 이벤트유형 이벤트타입 이벤트종류 행동 행동유형 액션 유형 타입"
    ),
    item_name=name_keys(
        "item_name product_name lineitem_name product_title title description 상품명 상품이름 "
        "제품명 품목명 아이템명"
    ),
    order=name_keys(
        "order_id order_no order_number invoice_no invoice invoice_id invoice_number basket_id "
        "transaction_id receipt_no order 주문번호 주문id 거래번호 영수증번호"
    ),
    quantity=name_keys("quantity qty lineitem_quantity 수량 주문수량 구매수량"),
    price=name_keys(
        "price unit_price item_price product_price lineitem_price sale_price selling_price "
        "단가 가격 판매가 판매가격 상품가격"
    ),
    date=name_keys(
        "date event_date order_date purchase_date 날짜 일자 주문일 주문일자 구매일 구매일자"
    ),
    offset=name_keys("timeframe time_offset offset_ms"),
    status=name_keys("order_status financial_status payment_status 주문상태 결제상태"),
    sequence=name_keys("batch_event_index add_to_cart_order cart_position hit_number"),
)
"""For each role, the likeliest name first."""

COLUMN_NAMES = frozenset(name for names in _USUAL.values() for name in names)

_ID = (
    r" ?(id|no|nr|num|number|nummer|key|code|uuid|guid|token|ref|reference|hash|#|"
    r"번호|코드|아이디)$"
)
_ID_FIRST = r"^(?:id|n|no|nr|numero|code|codigo|ref|reference) (?:de |du |del )?(?!of )(\w+)$"
_HINTS = frozendict(
    session=rf"(session|\bsess|\bvisit|sesi[oó]n|sitzungs?|세션|방문){_ID}|\bsession$",
    user=r"(user|customer|\bcust|client|cliente|visitor|member|buyer|shopper|account|person|"
    r"household|distinct|anonymous|amplitude|device|cookie|reviewer|kunden?|사용자|유저|회원|고객|"
    rf"구매자|주문자)( unique| pseudo)?{_ID}|e ?mail( address)?$|^username$|^이메일$|"
    r"\bvisid\b|^(client|cliente|kunde)$",
    item=r"(items?|products?|\bprod|article|artikel|goods|sku|variant|stock|listing|material|movie|"
    rf"book|content|producto|produit|produkt|상품|제품|품목){_ID}|\b(sku|asin|ean|upc|gtin|isbn|"
    r"plu|barcode)$",
    time=r"time|t?stamp|\bdate|date\b|\b(ts|dt|when|day|datum|zeit|fecha|hora)\b|"
    r"\w (at|on)$|일시|일자|날짜|시각|시간|일$|日時|日期|时间",
    type=r"\b(event|action|behaviou?r|interaction|activity) ?(type|name|kind|code)?$|행동|이벤트$",
    item_name=r"(items?|products?|article|artikel|goods) ?(name|title|description)$|상품명$",
    order=r"(\border|invoice|transaction|\btxn|\btrans|receipt|basket|purchase|\bbill|\bsale|"
    rf"bestell|rechnungs|pedido|commande|주문|거래){_ID}",
    quantity=r"^(?!.*(refund|cancel|ship|invoic|back|return|stock|inventory|total|취소|반품|재고))"
    r".*(\bqty\b|quantit|\bmenge$|cantidad|수량)",
    price=r"^(?!.*(total|sum|ship|tax|discount|compare|cost|order|range|band)).*"
    r"(\bprice|preis|\bprix|\bprecio|\bprezzo)( unitaire| unitario| usd| eur| gbp| krw)?$",
    status=r"status$|\b(state|etat|estado|stato|statut)$|상태$",
    sequence=r"\b(event|hit|click|step) ?(index|seq|sequence|number|no|order)$|^(seq|sequence|step)"
    r"( no| number| num)?$|\b(cart|basket) ?(position|order|index)$",
)

USUAL, HINTED = 2, 1
"""How well a name fits a role, at least, if it is one of its usual names, or is built like one."""


@lru_cache(50_000)
def words(name: str) -> str:
    """A name's words, without a tool's marks around them.

    >>> words("fullVisitorId"), words("user_id:token"), words("Email (Billing)"), words("a.$b")
    ('full visitor id', 'user id', 'email', 'a b')
    >>> words("id_order"), words("N° de commande"), words("Référence produit")
    ('order id', 'commande id', 'produit id')
    """
    bare = re.sub(r":\w+$|\s*[(\[].*[)\]]$", "", unicodedata.normalize("NFKC", name))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", bare)
    unaccented = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", spaced.casefold()))
    found = " ".join(re.findall(r"[^\W_]+|#", unicodedata.normalize("NFC", unaccented)))
    return re.sub(_ID_FIRST, r"\1 id", found)


@lru_cache(50_000)
def role_fit(name: str, role: str) -> float:
    """Higher for a likelier name, and 0 for one that says nothing.

    >>> names = "User ID", "props.user_id", "domain_userid", "agent"
    >>> [int(role_fit(name, "user")) for name in names]
    [3, 2, 1, 0]
    """
    usual = _USUAL[role]
    for level, spelling in ((USUAL + 1, name), (USUAL, words(name.rpartition(".")[2]))):
        if name_key(spelling) in usual:
            return level + 0.5 / (1 + usual.index(name_key(spelling)))
    return HINTED if role in _HINTS and re.search(_HINTS[role], words(name)) else 0


def time_fit(name: str) -> float:
    return max(role_fit(name, "time"), role_fit(name, "date"))


def is_id_name(name: str) -> bool:
    return bool(re.search(rf"(\b|(?<=[가-힣])|(?<=user|item)|(?<=session)){_ID}", words(name)))


def is_called_test(name: str) -> bool:
    return bool(re.search(r"(?<![a-z])test(?:ing|set|data)?(?![a-z])", name.lower()))
