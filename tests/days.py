"""A lake of small daily files, whose times of arrival are set."""

import os
import random
from datetime import UTC, date, datetime, timedelta


class Days:
    """Day 0 is today, and day -1 yesterday."""

    def __init__(self, root):
        self.root, self.today = root, datetime.now(UTC).date()

    def __getitem__(self, day):
        return str(self.today + timedelta(day))

    def drop(self, day, name="orders/dt={}/part.csv", rows=60, hour=3, nulls=0, unit=1, shops="abc", without=None):
        draw = random.Random(f"{name}{day}")
        columns = {
            "order_no": [day * 1000 + 10**6 + n for n in range(rows)],
            "price": [round(draw.uniform(10, 30) * unit, 2) for _ in range(rows)],
            "weight": ["" if n < nulls * rows else draw.randint(1, 90) for n in range(rows)],
            "shop": [f"shop {shops[n % len(shops)]}" for n in range(rows)],
        }
        columns.pop(without, None)
        path = self.root / name.format(self[day])
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = [columns, *zip(*columns.values(), strict=True)]
        path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
        if hour is not None:
            start = datetime.fromisoformat(self[day]).replace(tzinfo=UTC)
            os.utime(path, (start.timestamp() + hour * 3600,) * 2)
        return path

    def fill(self, first, last=-1, odd=None, **usual):
        """Drop a run of days. `odd` maps a day to how it differs, or to `None` if it never came."""
        for day in range(first, last + 1):
            if (differs := (odd or {}).get(day, {})) is not None:
                self.drop(day, **usual | differs)
        return self.root

    def is_weekend(self, day):
        return date.fromisoformat(self[day]).weekday() > 4

    def weekday_near(self, day):
        return next(each for each in range(day, day + 3) if not self.is_weekend(each))

    def found(self, client, dataset=None, **options):
        """List the day, kind, column and status of each anomaly, but for data that is awaited now."""
        listed = [each for each in client.anomalies(dataset, **options) if "nothing catalogued" not in each.found]
        days = ((date.fromisoformat(each.date) - self.today).days for each in listed)
        return sorted((day, each.kind, each.column, each.status) for day, each in zip(days, listed, strict=True))
