"""The place categories of the offline data: a long tail of our own, or the file in BOTMAP_CATEGORIES."""

import csv
import os
import random
import sys

# Commonest first. The questions ask for some of these by the names that Overture gives them.
COMMON = """
restaurant hotel beauty_salon church grocery_store bar cafe school clothing_store dentist bakery bank
park gym car_repair lawyer hair_salon coffee_shop doctor real_estate_agent pizza_restaurant florist
accountant supermarket museum pub library post_office gas_station pharmacy hospital bookstore barber
playschool art_gallery butcher optician cinema tattoo_and_piercing veterinarian theatre nightclub
laundromat car_wash hostel bus_station ev_charging_station train_station indonesian_restaurant
"""
CUISINES = """
italian french greek turkish lebanese indian thai chinese japanese korean vietnamese mexican peruvian
brazilian ethiopian moroccan polish spanish portuguese georgian nepalese caribbean seafood vegan noodle
"""
GOODS = """
bicycle boat camera candle carpet ceramics clock computer costume curtain door drum engine fabric fence
fireplace flag furniture glass guitar hat heater jewellery kayak kitchen kite ladder lamp leather lock
luggage map mattress mirror motorcycle oven paint paper phone piano pool printer pump radio roof rope
saddle sail scooter shoe sign ski skate sofa speaker stone surfboard telescope tent tile timber tool
toy tractor trailer tyre umbrella uniform violin watch wheelchair window wool
"""
TRADES = "store repair rental wholesaler maker designer outlet importer workshop showroom recycler dealer"


def categories() -> list[tuple[str, str, int]]:
    """Each category, with its basic category and its weight."""
    if path := os.environ.get("BOTMAP_CATEGORIES"):
        return _read(path)
    tail = [(f"{cuisine}_restaurant", "restaurant") for cuisine in CUISINES.split()]
    goods = [(f"{good}_{trade}", trade) for good in GOODS.split() for trade in TRADES.split()]
    random.Random(0).shuffle(goods)
    head = [(name, "restaurant" if name.endswith("_restaurant") else name) for name in COMMON.split()]
    return [(*names, 1_000_000 // rank) for rank, names in enumerate(head + tail + goods, 8)]


def _read(path: str) -> list[tuple[str, str, int]]:
    try:
        with open(path, encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
        if not rows:
            raise ValueError("it has no rows")
        return [(row["category"], row["basic_category"], int(row["world_count"])) for row in rows]
    except (OSError, KeyError, TypeError, ValueError, csv.Error) as error:
        sys.exit(
            f"BOTMAP_CATEGORIES names {path}, which cannot be used ({type(error).__name__}: {error}). Give "
            "the absolute path of a UTF-8 CSV file with the columns category, basic_category and world_count."
        )
