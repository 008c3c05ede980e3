"""Writes the example tables. None of them is a real measurement."""

from itertools import product

import numpy as np
from openpyxl import Workbook


def write_csv(name, header, rows):
    lines = [header, *(",".join(row) for row in rows)]
    with open(name, "w", encoding="utf-8") as file:
        file.write("\n".join(lines) + "\n")


def sensor(random):
    """A temperature sensor that is steep at both ends of its range."""
    voltage = np.linspace(0.2, 4.8, 40).round(3)
    temperature = -40 + 70 * voltage - 21 * voltage**2 + 2.8 * voltage**3
    temperature += random.normal(0, 1.5, len(voltage))
    rows = [(f"{v:.3f}", f"{t:.1f}") for v, t in zip(voltage, temperature, strict=True)]
    write_csv("sensor.csv", "voltage,temperature", rows)


def load_cell(random):
    """Three runs through eleven reference loads, under a title as spreadsheets have."""
    book = Workbook()
    book.active.append(["Load cell calibration (simulated)"])
    book.active.append([])
    book.active.append(["load", "signal"])
    for load in [*range(0, 501, 50)] * 3:
        signal = 0.12 + 0.04 * load - 3e-6 * load**2 + random.normal(0, 0.004)
        book.active.append([load, round(signal, 4)])
    book.save("load-cell.xlsx")


def reaction(random):
    """A three-level factorial for each of two catalysts. Stirring does nothing."""
    rows = []
    for catalyst, heat, time, stirring in product(
        "AB", (60, 80, 100), (20, 40, 60), (200, 400, 600)
    ):
        u, v = (heat - 80) / 20, (time - 40) / 20
        conversion = 78 + 4 * u + 3 * v - 6 * u**2 - 4 * v**2 + (catalyst == "B") * (4 + 3 * u)
        conversion += random.normal(0, 0.5)
        rows.append((str(heat), str(time), str(stirring), catalyst, f"{conversion:.1f}"))
    write_csv("reaction.csv", "temperature,time,stirring,catalyst,conversion", rows)


def assay(random):
    """Four injections of each standard. The response bends, and the noise is 2% of it."""
    amount = np.repeat([1, 2, 5, 10, 20, 50, 100], 4)
    area = (4 + 120 * amount - 0.18 * amount**2) * random.normal(1, 0.02, len(amount))
    rows = [(str(a), f"{y:.1f}") for a, y in zip(amount, area, strict=True)]
    write_csv("assay.csv", "amount,area", rows)


def thermistor(random):
    """Resistances that follow Steinhart and Hart, in a bath that is read to about 0.01 degrees."""
    resistance = np.geomspace(100_000, 700, 25).round()
    logarithm = np.log(resistance)
    celsius = 1 / (1.129e-3 + 2.341e-4 * logarithm + 8.77e-8 * logarithm**3) - 273.15
    celsius += random.normal(0, 0.01, len(celsius))
    rows = [(f"{r:.0f}", f"{t:.3f}") for r, t in zip(resistance, celsius, strict=True)]
    write_csv("thermistor.csv", "R,T", rows)


def gauge(random):
    """A pressure gauge against a reference. Each has a standard uncertainty in every row."""
    rows = []
    for true in range(10, 101, 10):
        u_pressure, u_reading = 0.02 + 0.0005 * true, 0.004 + 0.00002 * true
        reading = random.normal(4 + 0.16 * true - 4e-5 * true**2, u_reading)
        pressure = random.normal(true, u_pressure)
        rows.append((f"{pressure:.3f}", f"{u_pressure:.3f}", f"{reading:.4f}", f"{u_reading:.4f}"))
    write_csv("gauge.csv", "pressure,u_pressure,reading,u_reading", rows)


def thermocouple(_):
    """A reference table, without noise, of a voltage that has a slight hump."""
    celsius = np.arange(0, 401, 4)
    voltage = 0.039 * celsius + 6e-6 * celsius**2 + 0.1 * np.exp(-(((celsius - 130) / 90) ** 2))
    rows = [(f"{v - voltage[0]:.6f}", str(t)) for v, t in zip(voltage, celsius, strict=True)]
    write_csv("thermocouple.csv", "mV,T", rows)


def curing(random):
    """A central composite design: its cube on one day and its star on the next."""
    cube, star = [*product((-1, 1), repeat=2)], [(-1.4, 0), (1.4, 0), (0, -1.4), (0, 1.4)]
    rows = []
    for day, points in enumerate((cube, star), 1):
        for u, v in points + 4 * [(0, 0)]:
            strength = 50 + 2 * u + 1.5 * v - u * v - 3 * u**2 - 2 * v**2 - 2.5 * (day == 2)
            shrinkage = 2 + 0.5 * u + 0.3 * v + 0.1 * u**2
            strength, shrinkage = random.normal((strength, shrinkage), (0.3, 0.03))
            settings = day, 150 + 10 * u, 30 + 5 * v
            rows.append((*(f"{own:g}" for own in settings), f"{strength:.1f}", f"{shrinkage:.2f}"))
    write_csv("curing.csv", "day,temperature,time,strength,shrinkage", rows)


def blend(random):
    """Three shares that add up to 1, each blend made twice."""
    rows = []
    for a, b in 2 * [(1, 0), (0, 1), (0, 0), (0.5, 0.5), (0.5, 0), (0, 0.5), (0.3, 0.3)]:
        c = 1 - a - b
        gloss = 60 * a + 45 * b + 70 * c + 20 * a * b + 50 * a * c - 30 * b * c
        rows.append((*(f"{own:g}" for own in (a, b, c)), f"{random.normal(gloss, 0.8):.1f}"))
    write_csv("blend.csv", "resin,filler,solvent,gloss", rows)


for table in (sensor, load_cell, reaction, assay, thermistor, gauge, thermocouple, curing, blend):
    table(np.random.default_rng(1))
