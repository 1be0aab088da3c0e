"""Find columns that identify a person, or hold free text. A model keeps its features' values."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.data.cells import matches
from recsys.fm.inputs.columns import Column, words_of
from recsys.fm.inputs.spelling import spelled

_SO = "so it is used only if it is chosen as a feature or trusted."

_SAMPLE = 1000  # Distinct values.
_WHOSE = (
    "first|last|full|middle|given|family|sur|fore|nick|maiden|f|l|real|legal|display|screen|login"
    "|user|customer|client|member|buyer|payer|recipient|receiver|sender|contact|person|guest"
    "|passenger|patient|employee|account|holder|cardholder|owner|bill(ing)?|ship(ping)?( ?to)?"
)
_WHO = "고객|회원|구매자|주문자|수취인|수령인|수령자|수신자|입금자|작성자|사용자|받는 ?(분|사람)"
_BY_NAME = frozendict(
    {
        "email addresses": r"e ?mail( ?addr(ess)?)?|\bmail|메일( ?주소)?",
        "IP addresses": r"\bip ?(addr(ess)?|v[46]|주소)?|remote addr|아이피",
        "people's names": rf"^name|\b({_WHOSE}) ?name|\brecipient|성명|^이름|성함|닉네임"
        rf"|({_WHO}) ?(명|이름)|^(구매자|주문자|수취인|수령인|받는 ?(분|사람))",
        "phone numbers": r"(\b(tele|cell|mobile)?phone|\btel|\bfax|msisdn)( ?(no|num|number))?"
        r"|(mobile|contact) (no|number)|(전화|휴대폰|핸드폰|연락처) ?(번호)?",
        "street addresses": r"(street|address|\baddr)( ?line)?|주소|배송지",
        "postcodes": r"\bzip|(zip|post|postal) ?code( prefix)?|\bplz|우편 ?번호",
        "dates of birth": r"birth ?(date|day)|date of birth|\bdob|생년월일|생일",
        "personal numbers": r"\bssn|\biban|(passport|card|security) (no|number)"
        r"|(주민(등록)?|여권|카드|계좌) ?번호|통관고유부호",
    }
)
_FREE_TEXT_NAME = (
    r"\b(notes?|comments?|memo|message|remarks?|feedback)|메모|메시지|메세지|요청 ?사항|비고"
)
_EMAIL = r"[^\s@]@[\pL\d-]+(\.[\pL\d-]+)*\.\pL{2,}"
_PICTURE = r"(?i)@\dx\.(png|jpe?g|gif|webp)"
_STREETS = "st|street|ave|avenue|rd|road|blvd|boulevard|lane|ln|drive|dr|way|court|ct|place|rue"
_GIVEN_NAMES = (
    "james|john|robert|michael|william|david|richard|joseph|thomas|charles|daniel|matthew|mark|paul"
    "|andrew|peter|chris|christopher|kevin|brian|george|jack|oliver|liam|noah|bob|tom|ben|sam|alex"
    "|mary|patricia|jennifer|linda|elizabeth|barbara|susan|jessica|sarah|karen|lisa|nancy|emily"
    "|emma|olivia|anna|ann|anne|maria|laura|jane|julia|alice|carol|sophie|sofia|amy|kate|hannah"
    "|jose|juan|carlos|luis|ana|hans|jean|marie|ali|ahmed|mohammed|wei|kim|lee|park"
)
# Each pattern, with the share of a column's distinct values that must match it.
_BY_VALUES = (
    ("IP addresses", r"^(\d{1,3}\.){3}\d{1,3}$|(?i)^([\da-f]{0,4}:){3,7}[\da-f]{1,4}$", 0.5),
    (
        "phone numbers",
        r"^'?\+\d[\d ().-]{8,}$|^(1[ .-])?\(?\d{2,4}\)?[ .-]?\d{3,4}[ .-]\d{4}$"
        r"|^01[016789]\d{7,8}$|^0\d{2,4} \d{6,8}$",
        0.5,
    ),
    (
        "street addresses",
        rf"(?i)^\d+\w?,? (.+ )?({_STREETS})\b|(stra(ss|ß)e|str\.|weg|gasse) \d"
        r"|[시군구] .*([로길] ?\d|동 \d)|\d동 ?\d+호",
        0.3,
    ),
    ("postcodes", r"^[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}$|^[A-Z]\d[A-Z] \d[A-Z]\d$|^\d{5}-\d{4}$", 0.8),
    (
        "people's names",
        rf"(?i)^(\pL+, )?((mrs?|ms|miss|dr)\.? )?({_GIVEN_NAMES})( [\pL.'-]+){{1,2}}$",
        0.2,
    ),
    ("people's names", r"^[김이박최정][가-힣*][가-힣]$", 0.3),
)
_FEWEST_NAMES = 5  # Among fewer values, one brand or town can pass for a name.


def why_private(name: str, column: Column, distinct_share: float | None = None) -> str | None:
    """Why a column is no feature unless it is chosen, if so.

    Of a sample, give the whole column's distinct values as a share of its filled cells.
    """
    counts = column.counts()[:-1]
    values = column.values[:-1].filter(counts > 0)
    sample = spelled(values.take(np.arange(0, len(values), 1 + len(values) // _SAMPLE))).drop_null()
    if not len(sample) or _holds_answers(sample):
        return None
    if held := _by_name(words_of(name)) or _by_values(values, sample):
        return f"It holds {held}, which can identify a person, {_SO}"
    if _is_free_text(words_of(name), sample, distinct_share or len(values) / counts.sum()):
        return f"It holds free text, which can say anything of a person, {_SO}"
    return None


def _holds_answers(sample: pa.Array) -> bool:
    """Such as whether, or how often, somebody was sent an email."""
    return bool(matches(sample, r"(?i)^(true|false|yes|no|[tfyn]|-?\d\d?(\.\d+)?)$").all())


def _by_name(words: str) -> str | None:
    """
    >>> [_by_name(name) for name in ("shipping address1", "email opens", "brand name", "수취인명")]
    ['street addresses', None, None, "people's names"]
    """
    ends = (held for held, pattern in _BY_NAME.items() if re.search(rf"({pattern}) ?\d?$", words))
    return next(ends, None)


def _by_values(values: pa.Array, sample: pa.Array) -> str | None:
    # One is enough: guests' emails may stand among members' numbers.
    marked = values.filter(pc.match_substring(values, "@"))
    if (matches(marked, _EMAIL) & ~matches(marked, _PICTURE)).any():
        return "email addresses"
    for held, pattern, share in _BY_VALUES:
        is_enough = held != "people's names" or len(sample) >= _FEWEST_NAMES
        if is_enough and matches(sample, pattern).mean() >= share:
            return held
    return None


def _is_free_text(words: str, sample: pa.Array, distinct_share: float) -> bool:
    """Sentences, or phrases that seldom recur. A product's name is short, and recurs."""
    n_words = np.mean(pc.count_substring_regex(sample, r"\S*\pL\S*"))
    if re.search(rf"({_FREE_TEXT_NAME})( text| attributes)?$", words):
        return bool(n_words > 0)
    return bool(n_words >= 8 or (n_words >= 4 and distinct_share > 0.3))
