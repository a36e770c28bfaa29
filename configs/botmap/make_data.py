"""Write a small, seeded stand-in for an Overture Maps release.

Usage: python make_data.py FOLDER

The schemas are Overture's. Every feature is invented, so a count says nothing about
the real place. The same bytes come out each time.
"""

import json
import random
import sys
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import shapely
from vocabulary import categories

RELEASE = "2026-07-22.0"
Box = tuple[float, float, float, float]
Row = dict[str, Any]


@dataclass(frozen=True)
class Area:
    name: str
    subtype: str
    country: str
    region: str | None
    population: int
    box: Box
    places: int  # every other layer is scaled from this; 0 means a name only


AREAS = [
    Area("Cambridge", "locality", "US", "US-MA", 118_403, (-71.160, 42.352, -71.064, 42.404), 9000),
    Area("Cambridge", "locality", "GB", "GB-ENG", 145_700, (0.068, 52.158, 0.184, 52.237), 2500),
    Area("Rhode Island", "region", "US", "US-RI", 1_097_379, (-71.91, 41.10, -71.09, 42.02), 6000),
    Area("Malta", "country", "MT", None, 519_562, (14.18, 35.79, 14.58, 36.08), 4000),
    Area("Malta", "locality", "US", "US-MT", 1_860, (-107.89, 48.34, -107.85, 48.37), 60),
    Area("Monaco", "country", "MC", None, 38_367, (7.409, 43.724, 7.440, 43.752), 1200),
    Area("Luxembourg", "locality", "LU", "LU-LU", 132_778, (6.069, 49.560, 6.204, 49.655), 1500),
    Area("Reykjavík", "locality", "IS", "IS-1", 139_875, (-21.98, 64.09, -21.70, 64.18), 2500),
    Area("Williamsburg", "locality", "US", "US-VA", 15_425, (-76.74, 37.24, -76.67, 37.31), 500),
    Area("Williamsburg", "neighborhood", "US", "US-NY", 0, (-73.970, 40.700, -73.935, 40.725), 3000),
    Area("Massachusetts", "region", "US", "US-MA", 7_029_917, (-73.51, 42.03, -69.86, 42.89), 0),
]  # fmt: skip

# type: (theme, features per place, geometry, {(subtype, class): weight})
LAYERS: dict[str, tuple[str, float, str, dict[tuple[str | None, str | None], int]]] = {
    "building": ("buildings", 1.0, "polygon", {
        (None, None): 60, ("residential", "house"): 16, ("residential", "apartments"): 8,
        ("residential", "residential"): 2, ("commercial", "retail"): 5, ("commercial", "office"): 3,
        ("education", "university"): 3, ("education", "school"): 1, ("religious", "church"): 1,
        ("outbuilding", "garage"): 2}),
    "building_part": ("buildings", 0.02, "polygon", {(None, None): 1}),
    "segment": ("transportation", 0.6, "line", {
        ("road", "residential"): 30, ("road", "footway"): 30, ("road", "service"): 15,
        ("road", "cycleway"): 6, ("road", "primary"): 5, ("road", "secondary"): 6,
        ("road", "trunk"): 3, ("road", "motorway"): 2, ("rail", "subway"): 1}),
    "connector": ("transportation", 0.3, "point", {(None, None): 1}),
    "infrastructure": ("base", 0.3, "point", {
        ("transit", "bicycle_parking"): 40, ("transit", "bus_stop"): 12, ("transit", "parking"): 12,
        ("pedestrian", "bench"): 18, ("emergency", "fire_hydrant"): 10,
        ("water", "drinking_water"): 2, ("bridge", "bridge"): 2}),
    "land": ("base", 0.06, "polygon", {
        ("tree", "tree"): 50, ("forest", "wood"): 20, ("sand", "beach"): 14, ("rock", "bare_rock"): 8}),
    "land_use": ("base", 0.08, "polygon", {
        ("residential", "residential"): 30, ("park", "park"): 25, ("recreation", "playground"): 15,
        ("recreation", "pitch"): 20, ("cemetery", "cemetery"): 2, ("developed", "commercial"): 8}),
    "water": ("base", 0.02, "polygon", {
        ("human_made", "swimming_pool"): 10, ("pond", "pond"): 5, ("river", "river"): 3,
        ("lake", "lake"): 1}),
    "land_cover": ("base", 0.01, "polygon", {("urban", None): 3, ("forest", None): 1}),
    "bathymetry": ("base", 0.001, "polygon", {(None, None): 1}),
    "division_boundary": ("divisions", 0.001, "line", {("locality", "land"): 1}),
}  # fmt: skip

STREETS = ["MASSACHUSETTS AVENUE", "BROADWAY", "MAIN STREET", "HARVARD STREET", "CONCORD AVENUE"]
WORDS = ["Oak", "Harbor", "North", "Union", "Maple", "River", "Summit", "Corner", "Bright", "Elm"]
BRANDS = {"coffee_shop": ["Starbucks", "Dunkin'"], "pharmacy": ["CVS"], "gas_station": ["Shell"]}

NAMES = pa.struct([("primary", pa.string())])
BBOX = pa.struct([(side, pa.float32()) for side in ("xmin", "xmax", "ymin", "ymax")])
TYPES = {
    "geometry": pa.binary(),
    "bbox": BBOX,
    "names": NAMES,
    "categories": pa.struct([("primary", pa.string()), ("alternate", pa.list_(pa.string()))]),
    "brand": pa.struct([("names", NAMES)]),
    "confidence": pa.float64(),
    "height": pa.float64(),
    "num_floors": pa.int32(),
    "admin_level": pa.int32(),
    "population": pa.int32(),
}


def feature(rng: random.Random, geometry: shapely.Geometry, **fields: Any) -> Row:
    xmin, ymin, xmax, ymax = geometry.bounds
    return {
        "id": str(uuid.UUID(int=rng.getrandbits(128), version=4)),
        "geometry": geometry.wkb,
        "bbox": {"xmin": xmin, "xmax": xmax, "ymin": ymin, "ymax": ymax},
        **fields,
    }


def shape(rng: random.Random, box: Box, kind: str) -> shapely.Geometry:
    x = round(rng.uniform(box[0] + 0.002, box[2] - 0.002), 6)
    y = round(rng.uniform(box[1] + 0.002, box[3] - 0.002), 6)
    if kind == "point":
        return shapely.Point(x, y)
    if kind == "line":
        dx, dy = (round(rng.uniform(-0.0015, 0.0015), 6) for _ in "xy")
        return shapely.LineString([(x, y), (x + dx, y + dy)])
    return shapely.box(x, y, x + 0.0002, y + 0.0002)


def places(rng: random.Random, area: Area) -> Iterator[Row]:
    vocabulary = categories()
    weights = [weight for _, _, weight in vocabulary]
    for category, basic, _ in rng.choices(vocabulary, weights, k=area.places):
        brand = rng.choice(BRANDS[category]) if category in BRANDS and rng.random() < 0.3 else None
        name = brand or f"{rng.choice(WORDS)} {category.replace('_', ' ').title()}"
        yield feature(
            rng,
            shape(rng, area.box, "point"),
            names={"primary": name},
            categories={"primary": category, "alternate": []},
            basic_category=basic or None,
            confidence=round(rng.uniform(0.3, 1), 2),
            brand={"names": {"primary": brand}} if brand and rng.random() < 0.8 else None,
        )


def addresses(rng: random.Random, area: Area) -> Iterator[Row]:
    for _ in range(area.places // 3):
        yield feature(
            rng,
            shape(rng, area.box, "point"),
            street=rng.choice(STREETS),
            number=str(rng.randint(1, 999)),
            postcode=f"0{rng.randint(2138, 2142)}",
            country=area.country,
        )


def layer(rng: random.Random, area: Area, type_: str) -> Iterator[Row]:
    _, density, kind, mix = LAYERS[type_]
    if area.country == "MT":  # Malta has no motorway: a true zero
        mix = {key: weight for key, weight in mix.items() if key[1] != "motorway"}
    count = int(area.places * density)
    for subtype, class_ in rng.choices(list(mix), list(mix.values()), k=count):
        named = class_ is not None and rng.random() < 0.3
        name = {"primary": f"{rng.choice(WORDS)} {class_}".title()} if named else None
        row = feature(rng, shape(rng, area.box, kind), names=name, subtype=subtype)
        row["class"] = class_
        if type_.startswith("building"):
            row["height"] = round(rng.lognormvariate(2.3, 0.7), 1)
            row["num_floors"] = max(1, int(row["height"] / 3.2))
        yield row


def divisions(rng: random.Random) -> tuple[list[Row], list[Row]]:
    points, outlines = [], []
    for area in AREAS:
        outline = shapely.box(*area.box)
        shared = {
            "names": {"primary": area.name},
            "subtype": area.subtype,
            "class": None,
            "country": area.country,
            "region": area.region,
        }
        point = feature(rng, outline.centroid, **shared)
        point["admin_level"] = {"country": 0, "region": 1}.get(area.subtype)
        point["population"] = area.population or None
        point["parent_division_id"] = None
        points.append(point)
        outlines.append(feature(rng, outline, division_id=point["id"], **shared))
    return points, outlines


def write(folder: Path, theme: str, type_: str, rows: list[Row]) -> Row:
    """Write one layer and return its entry in the STAC index."""
    key = f"overturemaps-us-west-2/release/{RELEASE}/theme={theme}/type={type_}/part-0.parquet"
    geo = {"version": "1.1.0", "primary_column": "geometry"}
    geo |= {"columns": {"geometry": {"encoding": "WKB", "geometry_types": []}}}
    fields = [(name, TYPES.get(name, pa.string())) for name in rows[0]]
    schema = pa.schema(fields, metadata={"geo": json.dumps(geo)})
    (folder / key).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.Table.from_pylist(rows, schema), folder / key, compression="zstd")
    return {
        "collection": type_,
        "type": "Feature",
        "bbox": {"xmin": -180.0, "ymin": -90.0, "xmax": 180.0, "ymax": 90.0},
        "assets": {"aws": {"alternate": {"s3": {"href": f"s3://{key}"}}}},
    }


def main(folder: Path) -> None:
    rng = random.Random(2026)
    points, outlines = divisions(rng)
    index = [
        write(folder, "divisions", "division", points),
        write(folder, "divisions", "division_area", outlines),
        write(folder, "places", "place", [row for a in AREAS for row in places(rng, a)]),
        write(folder, "addresses", "address", [row for a in AREAS for row in addresses(rng, a)]),
    ]
    for type_, (theme, *_) in LAYERS.items():
        rows = [row for area in AREAS for row in layer(rng, area, type_)]
        index.append(write(folder, theme, type_, rows))
    (folder / RELEASE).mkdir(exist_ok=True)
    pq.write_table(pa.Table.from_pylist(index), folder / RELEASE / "collections.parquet")
    links = [{"rel": "child", "href": f"./{RELEASE}/catalog.json"}]
    (folder / "catalog.json").write_text(json.dumps({"latest": RELEASE, "links": links}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
