"""What identifies a person stays out of a model. Every person here is invented."""

import numpy as np
import pandas as pd
import pytest

from recsys.fm.inputs.columns import Column
from recsys.fm.preparing.examples import prepare
from recsys.fm.preparing.personal import why_private
from recsys.fm.settings import Features, Task
from recsys.ingest.read import read_log
from recsys.ingest.settings import Reading

GIVEN, FAMILY = ["Mary", "John", "Zelda", "Omar"], ["Quill", "Okoro", "van Dijk", "Ito", "Roe"]
VALUES = {
    "email": lambda n: f"shopper{n}@example.com",
    "some emails": lambda n: "guest@example.org" if n == 3 else str(5000 + n),
    "phone": lambda n: f"(555) 010-{1000 + n}",
    "phone abroad": lambda n: f"+44 7700 900{100 + n}",
    "Korean phone": lambda n: f"010-5550-{1000 + n}",
    "bare Korean phone": lambda n: f"0105550{1000 + n}",
    "IPv4": lambda n: f"192.0.2.{n}",
    "IPv6": lambda n: f"2001:db8::{n:x}",
    "street": lambda n: f"{n + 1} Imaginary Rd, Apt 4",
    "German street": lambda n: f"Musterstraße {n}",
    "Korean street": lambda n: f"서울시 가상구 없는로 {n}",
    "postcode": lambda n: f"ZZ{n} 9ZZ",
    "name": lambda n: f"{GIVEN[n % 4]} {FAMILY[n % 5]}",
    "Korean name": lambda n: "김이박윤"[n % 4] + "가나다라마"[n % 5] + "람",
    "free text": lambda n: f"please leave it with the lady at number {n} if we are out",
}
HARMLESS = {
    "category1_name": lambda n: f"Shoes {n}",
    "Lineitem name": lambda n: f"Red Wool Winter Hat {n}",
    "brand name": lambda n: ["Tom Ford", "Nike", "Puma", "Zara", "Lego", "Sony"][n % 6],
    "email_opens": lambda n: str(n * 11),
    "Email": lambda n: ["yes", "no"][n % 2],
    "PhoneService": lambda n: ["fibre", "none", "copper"][n % 3],
    "membership": lambda n: ["gold", "silver"][n % 2],
    "day": lambda n: f"2024-01-{n + 1:02}",
    "barcode": lambda n: str(8801234567000 + n),
    "image": lambda n: f"hat{n}@2x.png",
    "Shipping City": lambda n: ["New York", "St Albans", "Leeds"][n % 3],
    "지역": lambda n: ["강남구", "서초구", "김포시", "이천시", "종로구", "마포구", "송파구"][n % 7],
    "상품명": lambda n: f"여름 원피스 {n}",
}


def column_of(make):
    return Column.of_text([make(row % 20) for row in range(200)])


@pytest.mark.parametrize("kind", VALUES)
def test_personal_values_are_found_under_any_name(kind):
    assert why_private("x", column_of(VALUES[kind]))


@pytest.mark.parametrize(
    "name",
    [
        *("Billing Name", "Shipping Address1", "Billing Street", "Shipping Zip", "Phone", "Notes"),
        *("firstName", "customer.last_name", "user_ipaddress", "postal_code", "e-mail", "Name"),
        *("수취인명", "구매자 연락처", "배송지", "우편번호", "배송메시지", "이메일", "생년월일"),
    ],
)
def test_personal_names_are_found_over_any_values(name):
    assert why_private(name, column_of(lambda n: f"q{n}"))


@pytest.mark.parametrize("name", HARMLESS)
def test_a_shops_usual_columns_are_features(name):
    assert why_private(name, column_of(HARMLESS[name])) is None


@pytest.mark.parametrize("choice", ["columns", "trusted"])
def test_a_personal_column_is_left_out_with_the_reason_unless_it_is_chosen(interaction, choice):
    table, task = interaction.assign(who=interaction["a"].map(VALUES["email"])), Task(label="y")
    assert "email addresses" in prepare(table, task).preparation.left_out["who"]
    assert "who" in prepare(table, task, Features(**{choice: ["who"]})).encoder.names


def test_a_user_is_judged_by_the_name_of_its_column(events):
    log = read_log(events.rename(columns={"user_id": "login name"}), Reading(columns={"user": 2}))
    assert prepare(log).preparation.private == ["user"]


def test_nothing_of_a_person_comes_out_of_a_logs_model(run, events, tmp_path):
    people = {name: (events["user_id"] % 20).map(VALUES[name]) for name in VALUES}
    del people["some emails"]
    rows = events.drop(columns="user_id").assign(**people)
    rows.to_csv("log.csv", index=False)
    summary = run("train log.csv --drop email=shopper1@example.com --epochs 1 -o m --json")
    run("factors m -o factors.csv")
    reasons = {each["column"]: each["because"] for each in summary["left_out"]}
    assert "identify a person" in reasons["user"]
    written = (tmp_path / "m").read_bytes() + (tmp_path / "factors.csv").read_bytes()
    assert b"web" in written
    for value in np.unique(pd.DataFrame(people)):
        assert value.encode() not in written
