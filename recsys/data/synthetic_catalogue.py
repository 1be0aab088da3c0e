"""What the synthetic demo shop sells, and where."""

from typing import NamedTuple


class Kit(NamedTuple):
    """Eight products that go together, each most often followed by the next."""

    name: str
    department: str
    age_lean: int  # +1 sells to older shoppers, -1 to younger ones.
    prices: dict[str, int]


LINES = {"Everyday": 0.7, "Nordic": 1.0, "Compact": 0.9, "Heritage": 1.4, "Pro": 1.8, "Eco": 1.1}

REGIONS = {
    "Seoul": "KR", "Busan": "KR", "Incheon": "KR", "Daegu": "KR",
    "Tokyo": "JP", "Osaka": "JP", "California": "US", "New York": "US",
}  # fmt: skip

CONSUMABLES = (
    "coffee beans", "descaler", "running socks", "energy gels", "gas canister", "cleanser",
    "toner", "serum", "moisturiser", "sunscreen", "sheet masks", "baking paper", "scented candle",
    "potting soil", "herb seeds", "repair kit",
)  # fmt: skip

KITS = (
    Kit("Coffee", "Kitchen", 1, {
        "espresso machine": 240, "coffee grinder": 70, "coffee beans": 14, "milk frother": 30,
        "espresso cups": 18, "tamper": 16, "descaler": 8, "travel mug": 20}),
    Kit("Running", "Sport", -1, {
        "running shoes": 95, "running socks": 10, "running shorts": 28, "sports watch": 170,
        "water bottle": 14, "rain jacket": 80, "foam roller": 22, "energy gels": 12}),
    Kit("Gaming", "Electronics", -1, {
        "game console": 380, "controller": 55, "gaming headset": 75, "charging dock": 25,
        "memory card": 30, "HDMI cable": 9, "gaming monitor": 230, "gaming chair": 190}),
    Kit("Camping", "Outdoors", 1, {
        "tent": 160, "sleeping bag": 75, "sleeping mat": 40, "lantern": 24,
        "camp stove": 48, "gas canister": 7, "folding chair": 32, "cool box": 45}),
    Kit("Skin care", "Beauty", -1, {
        "cleanser": 14, "toner": 16, "serum": 32, "moisturiser": 24,
        "sunscreen": 15, "sheet masks": 11, "eye cream": 28, "lip balm": 5}),
    Kit("Home office", "Electronics", 1, {
        "laptop": 850, "laptop stand": 35, "keyboard": 60, "mouse": 30,
        "USB hub": 28, "webcam": 55, "desk lamp": 38, "laptop sleeve": 22}),
    Kit("Baking", "Kitchen", 1, {
        "stand mixer": 260, "mixing bowls": 24, "kitchen scale": 18, "cake tin": 15,
        "baking paper": 4, "cooling rack": 11, "piping set": 13, "apron": 17}),
    Kit("Yoga", "Sport", -1, {
        "yoga mat": 34, "yoga blocks": 15, "yoga strap": 9, "leggings": 42,
        "sports top": 29, "mat bag": 19, "bolster": 39, "scented candle": 13}),
    Kit("Gardening", "Outdoors", 1, {
        "planter": 36, "potting soil": 9, "herb seeds": 4, "trowel": 11,
        "garden gloves": 8, "watering can": 17, "secateurs": 23, "garden hose": 33}),
    Kit("Photography", "Electronics", -1, {
        "camera": 640, "zoom lens": 380, "lens filter": 27, "tripod": 68,
        "camera bag": 52, "spare battery": 36, "flash": 110, "photo printer": 105}),
    Kit("Bedroom", "Home", 1, {
        "duvet": 85, "duvet cover": 48, "pillow": 29, "pillowcases": 16,
        "fitted sheet": 25, "wool blanket": 66, "bedside lamp": 41, "alarm clock": 21}),
    Kit("Cycling", "Sport", -1, {
        "city bike": 480, "helmet": 54, "bike lock": 33, "bike lights": 24,
        "tyre pump": 21, "repair kit": 10, "pannier": 47, "cycling gloves": 18}),
)  # fmt: skip
