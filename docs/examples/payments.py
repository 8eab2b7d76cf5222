"""Invent the tutorial's data: payments.csv, and teams.csv, which says where each account belongs.

Four teams of 30 accounts pay their usual partners for 140 days. From day 105, sales pays three times as
often, and mostly to new partners.
"""

import numpy as np
import pandas as pd

rng = np.random.default_rng(7)
teams = np.repeat(["design", "legal", "sales", "support"], 30)
accounts = np.array([f"{team}-{number % 30:02}" for number, team in enumerate(teams)])
usual = np.arange(120)[:, None] // 30 * 30 + rng.integers(30, size=(120, 4))
eagerness, days = rng.gamma(2, 0.5, 120), []
for day, date in enumerate(pd.date_range("2025-01-01", periods=140)):
    changed = (teams == "sales") & (day >= 105)
    payers = np.repeat(np.arange(120), rng.poisson(eagerness * np.where(changed, 3, 1)))
    roaming = rng.random(len(payers)) < np.where(changed[payers], 0.6, 0.05)
    payees = np.where(
        roaming, rng.integers(120, size=len(payers)), usual[payers, rng.integers(4, size=len(payers))]
    )
    columns = {
        "payer": accounts[payers],
        "payee": accounts[payees],
        "paid_at": date + pd.to_timedelta(rng.integers(86_400, size=len(payers)), "s"),
        "amount": rng.lognormal(3, 0.8, len(payers)).round(2),
    }
    days.append(pd.DataFrame(columns).query("payer != payee").sort_values("paid_at"))

pd.concat(days).to_csv("payments.csv", index=False)
pd.DataFrame({"account": accounts, "team": teams}).to_csv("teams.csv", index=False)
