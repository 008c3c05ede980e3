"""Three years of Mauna Loa's CO2 (Keeling and Whorf, 2004), forecast. Writes forecast.png."""

import matplotlib.pyplot as plt
from statsmodels.datasets import co2

import regpoly as rp

weeks = co2.load().data.dropna().rename_axis("date").reset_index()
past, future = weeks[weeks.date < "1999"], weeks[weeks.date >= "1999"]
model = rp.fit(past, "co2")

shown = weeks[weeks.date >= "1995"]
figure, ax = plt.subplots(figsize=(9, 3.8), layout="constrained")
ax.fill_between(future.date, *model.interval(future), alpha=0.2, label="95% interval")
ax.plot(shown.date, model.predict(shown), label="fit and forecast")
ax.plot(shown.date, shown.co2, "k.", markersize=2.5, label="measured")
ax.axvline(past.date.max(), color="grey", linestyle=":", label="last training row")
ax.set_ylabel("CO₂ (ppm)")
ax.spines[["top", "right"]].set_visible(False)
ax.legend(frameon=False)
figure.savefig("forecast.png", dpi=100)
