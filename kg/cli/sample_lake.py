"""Makes up the lake of `kg demo`, with its lineage: a shop, a farm and a hospital, from raw files to reports."""

import csv
import gzip
import io
import json
import os
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from functools import cache
from itertools import count
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any

from kg.model.settings import AREAS
from kg.rdf.locations import normalise
from kg.rdf.ontology import shipped

if TYPE_CHECKING:
    from kg.client.client import Client

Rows = list[dict[str, Any]]

_FIRST_DAY = date(2024, 1, 1)
_CITIES = (
    ("Amsterdam", "NL", 52.37, 4.90),
    ("Berlin", "DE", 52.52, 13.40),
    ("Bologna", "IT", 44.49, 11.34),
    ("Lisbon", "PT", 38.72, -9.14),
    ("Lyon", "FR", 45.76, 4.84),
    ("Madrid", "ES", 40.42, -3.70),
    ("Vienna", "AT", 48.21, 16.37),
    ("Warsaw", "PL", 52.23, 21.01),
)
_GOODS = {"kitchen": ("kettle", "pan", "teapot"), "garden": ("spade", "rake", "bucket"), "office": ("lamp", "tray")}
_WARDS = ("cardiology", "emergency", "maternity", "oncology", "surgery")
_NOTE = """# Shop exports

Customers, products and orders arrive every night. An order names its customer by `customer_id` and its product
by `sku`. Prices are in euros. All of this data is generated.
"""
_EXAMPLES = ("moses/satellite.ttl", "hospital/hospital.ttl")


@cache
def sample_files() -> dict[str, bytes]:
    return _shop(Random(1)) | _payments(Random(4)) | _farm(Random(2)) | _hospital(Random(3))


def write_sample_lake(root: Path) -> None:
    """Write the same files each time. Those already there stay untouched, so a second crawl finds nothing new."""
    for name, content in sample_files().items():
        path = root / name
        if not path.is_file() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def date_sample_lake(root: Path) -> None:
    """Date each Area's files an hour after those of the one before, to match the example's runs."""
    for name in sample_files():
        hour = AREAS.index(name.partition("/")[0]) + 1
        written = datetime(2024, 4, 1, hour, 10, tzinfo=UTC).timestamp()
        os.utime(root / name, (written, written))


def push_sample_lineage(lake: "Client", root: Path) -> None:
    """Push the sample's runs and the papers' examples, unless a kept store has them and may have been edited."""
    if lake.query("ASK { <https://sample-lake.example/scheduler> a kg:Agent }"):
        return
    examples = shipped("examples")
    runs = (examples / "sample-lake/lineage.ttl").read_text(encoding="utf-8")
    lake.push(f"@base <{normalise(root)}/> .\n{runs}", name="sample-lake/lineage.ttl")
    traces = (examples / "sample-lake/workflow.jsonl").read_text(encoding="utf-8")
    lake.push(traces.replace("LAKE/", f"{normalise(root)}/"))
    for name in _EXAMPLES:
        lake.push((examples / name).read_text(encoding="utf-8"), name=name)


def _shop(random: Random) -> dict[str, bytes]:
    customers: Rows = [
        {
            "customer_id": f"C{number:04}",
            "email": f"customer{number}@example.org",
            # This range is reserved for fiction.
            "phone": f"+44 20 7946 0{number:03}" if random.random() < 0.9 else None,
            "city": city,
            "country": country,
            "joined": _day(-random.randrange(700)),
        }
        for number, (city, country, _, _) in enumerate(random.choices(_CITIES, k=120), 1)
    ]
    goods = [
        (category, f"{finish} {good}")
        for category, names in _GOODS.items()
        for good in names
        for finish in ("steel", "copper", "enamel", "painted")
    ]
    products: Rows = [
        {"sku": f"SKU-{number}", "product": name, "category": category, "price": round(random.uniform(4, 90), 2)}
        for number, (category, name) in enumerate(goods, 100)
    ]
    orders: Rows = [
        {
            "order_id": 50001 + number,
            "customer_id": random.choice(customers)["customer_id"],
            "sku": product["sku"],
            "quantity": (quantity := random.randint(1, 5)),
            "total": round(quantity * product["price"], 2),
            "ordered": _day(number * 90 // 600),
        }
        for number, product in enumerate(random.choices(products, k=600))
    ]
    repriced = [row | {"price": round(row["price"] * 1.05, 2), "in_stock": random.random() < 0.8} for row in products]
    revenue: Counter[str] = Counter()
    country_of = {row["customer_id"]: row["country"] for row in customers}
    for order in orders:
        revenue[country_of[order["customer_id"]]] += round(order["total"] * 100)
    files = {
        "landing/shop/README.md": _NOTE.encode(),
        "landing/shop/customers.csv": _csv(customers),
        "landing/shop/orders.csv.gz": gzip.compress(_csv(orders), mtime=0),
        "landing/shop/products_v1.csv": _csv(products),
        "landing/shop/products_v2.csv": _csv(repriced),
        "landing/shop/web_events.jsonl": _json_lines(_web_events(random, orders[:150])),
        "landing/shop/shipments.json": json.dumps(_shipments(random, orders[:60], customers), indent=1).encode(),
        "working/shop/customers_copy.csv": _csv(customers),
        "harbor/shop/customers.parquet": _parquet(customers),
        "access/shop/revenue_by_country.csv": _csv(
            [{"country": country, "revenue": cents / 100} for country, cents in revenue.most_common()]
        ),
    }
    for month in (1, 2, 3):
        placed = [order for order in orders if order["ordered"].month == month]
        files[f"harbor/shop/orders/year=2024/month={month}/part-0.parquet"] = _parquet(placed)
    return files


def _payments(random: Random) -> dict[str, bytes]:
    """Make a daily feed of two weeks that ends in three incidents: amounts in cents, a short day and a new column."""
    files, numbers = {}, count(900_001)
    for day in map(_day, range(77, 91)):
        rows: Rows = [
            {
                "payment_no": next(numbers),
                "paid": day,
                "method": random.choice(("card", "card", "transfer", "voucher")),
                "amount": round(random.lognormvariate(3.5, 0.5), 2),
                **({"fee": round(random.uniform(0.1, 0.9), 2)} if day == _day(90) else {}),
            }
            for _ in range(random.randint(18, 26))
        ]
        if day == _day(88):
            rows = [row | {"amount": round(100 * row["amount"], 2)} for row in rows]
        files[f"landing/shop/payments/payments_{day}.csv"] = _csv(rows[:3] if day == _day(89) else rows)
    return files


def _web_events(random: Random, orders: Rows) -> Rows:
    events = []
    for order in orders:
        details: dict[str, dict[str, Any]] = {
            "search": {"words": random.choice(list(_GOODS)), "results": random.randint(0, 12)},
            "view": {"sku": order["sku"]},
            "purchase": {"order": {"id": order["order_id"], "total": order["total"]}},
        }
        kind = random.choice(list(details))
        time = f"{order['ordered']}T{random.randrange(24):02}:{random.randrange(60):02}:00Z"
        events.append({"time": time, "event": kind, "customer_id": order["customer_id"], **details[kind]})
    return events


def _shipments(random: Random, orders: Rows, customers: Rows) -> Rows:
    addresses = {row["customer_id"]: {"city": row["city"], "country": row["country"]} for row in customers}
    return [
        {
            "order_id": order["order_id"],
            "shipped": str(order["ordered"] + timedelta(random.randint(1, 4))),
            "address": addresses[order["customer_id"]],
            "items": [{"sku": order["sku"], "quantity": order["quantity"]}],
        }
        for order in orders
    ]


def _farm(random: Random) -> dict[str, bytes]:
    stations: Rows = [
        {"station_id": f"ST-{number:02}", "town": city, "country": country, "latitude": north, "longitude": east}
        for number, (city, country, north, east) in enumerate(_CITIES, 1)
    ]
    weather: Rows = [
        {
            "station_id": station["station_id"],
            "date": _day(day),
            "temperature_c": round(30 - station["latitude"] / 2 + day / 12 + random.uniform(-4, 4), 1),
            "rain_mm": round(max(0.0, random.uniform(-8, 12)), 1),
        }
        for day in range(60)
        for station in stations
    ]
    other_names = ("site", "day", "air_temp", "precipitation")
    february = [dict(zip(other_names, row.values(), strict=True)) for row in weather if row["date"].month == 2]
    sensors: Rows = [
        {
            "station_id": random.choice(stations)["station_id"],
            "time": datetime.fromisoformat("2024-03-01T00:00Z") + timedelta(minutes=15 * step),
            "soil_moisture": round(random.uniform(0.12, 0.45), 3),
        }
        for step in range(400)
    ]
    harvest: Rows = [
        {
            "Station": station["station_id"],
            "Kultur": crop,
            "Erntedatum": f"{_day(random.randint(195, 260)):%d.%m.%Y}",
            "Fläche (ha)": f"{random.uniform(2, 40):.1f}".replace(".", ","),
            "Ertrag (t/ha)": f"{random.uniform(3, 9):.2f}".replace(".", ","),
        }
        for station in stations
        for crop in ("Weizen", "Gerste", "Körnermais")
    ]
    rain: Counter[str] = Counter()
    for row in weather:
        rain[row["station_id"]] += round(row["rain_mm"] * 10)
    return {
        "landing/farm/stations.csv": _csv(stations),
        "landing/farm/weather_january.csv": _csv([row for row in weather if row["date"].month == 1]),
        "landing/farm/partner_observations.csv": _csv(february),
        "landing/farm/harvest_export.csv": _csv(harvest, delimiter=";", encoding="cp1252"),
        "landing/farm/soil_sensors.avro": _sensor_avro(sensors),
        "landing/farm/interrupted_upload.parquet": _parquet(sensors)[:900],
        "harbor/farm/weather.parquet": _parquet(weather),
        "discovery/farm/rain_by_station.csv": _csv(
            [row | {"rain_mm": rain[row["station_id"]] / 10} for row in stations]
        ),
    }


def _hospital(random: Random) -> dict[str, bytes]:
    wards: Rows = [
        {"ward": ward, "beds": random.randint(12, 40), "email": f"{ward}@hospital.example.org"} for ward in _WARDS
    ]
    patients: Rows = [
        {"patient_id": f"P{number:05}", "born": str(_day(-random.randint(7000, 30000))), "country": place[1]}
        for number, place in enumerate(random.choices(_CITIES, k=90), 1)
    ]
    admissions: Rows = [
        {
            "admission_id": 7001 + number,
            "patient_id": random.choice(patients)["patient_id"],
            "ward": random.choice(_WARDS),
            "admitted": str(_day(number // 3)),
            "nights": random.randint(1, 14),
        }
        for number in range(240)
    ]
    stays = Counter(row["ward"] for row in admissions)
    return {
        "landing/hospital/records.sqlite": _sqlite({"wards": wards, "patients": patients, "admissions": admissions}),
        "working/hospital/long_stays.tsv": _csv([row for row in admissions if row["nights"] > 7], delimiter="\t"),
        "access/hospital/admissions_by_ward.csv": _csv([row | {"admissions": stays[row["ward"]]} for row in wards]),
    }


def _day(offset: int) -> date:
    return _FIRST_DAY + timedelta(offset)


def _csv(rows: Rows, delimiter: str = ",", encoding: str = "utf-8") -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode(encoding)


def _json_lines(rows: Rows) -> bytes:
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def _parquet(rows: Rows) -> bytes:
    import pyarrow
    from pyarrow import parquet

    content = io.BytesIO()
    parquet.write_table(pyarrow.Table.from_pylist(rows), content)
    return content.getvalue()


def _sensor_avro(rows: Rows) -> bytes:
    import fastavro

    types = {
        "station_id": "string",
        "time": {"type": "long", "logicalType": "timestamp-millis"},
        "soil_moisture": "double",
    }
    schema = {"type": "record", "name": "Reading", "fields": [{"name": name, "type": types[name]} for name in types]}
    content = io.BytesIO()
    # The marker is random unless it is given.
    fastavro.writer(content, schema, rows, sync_marker=b"lake-kg sample..")
    return content.getvalue()


def _sqlite(tables: dict[str, Rows]) -> bytes:
    with closing(sqlite3.connect(":memory:")) as database:
        for table, rows in tables.items():
            columns = [f"{name} {'INTEGER' if isinstance(value, int) else 'TEXT'}" for name, value in rows[0].items()]
            database.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
            database.executemany(f"INSERT INTO {table} VALUES ({', '.join(f':{name}' for name in rows[0])})", rows)
        database.commit()
        return database.serialize()
