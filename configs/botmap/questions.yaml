# Each answer comes from a `reference`, so that it holds on any data.
# Only the simulated agent reads `starts`. Each is a first plan that an agent might well have, one
# command a line. `$found` stands for the first line that the command before it printed.

- id: bus-stops
  question: Give me the number of bus stops in Cambridge, Massachusetts.
  reference: botmap count -t infrastructure --in 'Cambridge, MA' --where class=bus_stop
  starts:
    - botmap count -t place --in 'Cambridge, MA' --where categories.primary=bus_stop
    - botmap count -t segment --in 'Cambridge, MA' --where class=bus_stop

- id: tattoo-studios
  question: I want to know how many tattoo parlours Cambridge, MA has.
  reference: botmap count -t place --in 'Cambridge, MA' --where 'categories.primary in [tattoo_and_piercing,tattoo]'
  tolerance: 1
  starts:
    - |
      botmap categories --in 'Cambridge, MA' | grep tattoo | awk '{print $2}'
      botmap count -t place --in 'Cambridge, MA' --where categories.primary=$found
    - |
      botmap categories --in 'Cambridge, MA' --top 30 | grep tattoo | awk '{print $2}'
      botmap count -t place --in 'Cambridge, MA' --where categories.primary=$found

- id: bike-racks
  question: Count the bicycle parking spots mapped in Cambridge, MA.
  reference: botmap count -t infrastructure --in 'Cambridge, MA' --where class=bicycle_parking
  starts:
    - botmap count -t infrastructure --in 'Cambridge, MA' --where class=bicycle_parking
    - botmap --json count -t infrastructure --in 'Cambridge, MA' --where class=bicycle_parking | grep -o '"count":.*' | tr -dc 0-9
    - botmap count --type infrastructure --in 'Cambridge, MA' --where class=bicycle_parking
    - botmap count -t infrastructure --in 'Cambridge, MA' --where 'class in [bicycle_parking]'
    - botmap download -t infrastructure --in 'Cambridge, MA' --where class=bicycle_parking -f geojsonseq | wc -l
    - botmap count -t infrastructure --in 'Cambridge, MA' --where subtype=bicycle_parking

- id: malta-beaches
  question: On the island nation of Malta, how many stretches of beach are mapped as natural land features?
  reference: botmap count -t land --in Malta --where class=beach
  starts:
    - botmap count -t land_use --in Malta --where class=beach
    - botmap count -t water --in Malta --where class=beach
    - botmap count -t land --in 'Malta, MT' --where class=beach

- id: petrol-pumps
  question: Number of petrol pumps in Monaco?
  reference: botmap count -t place --in Monaco --where categories.primary=gas_station
  starts:
    - |
      botmap categories --in Monaco | grep gas | awk '{print $2}'
      botmap count -t place --in Monaco --where categories.primary=$found

- id: reykjavik-hotels
  question: Tell me how many hotels Reykjavik has.
  reference: botmap count -t place --in Reykjavík --where categories.primary=hotel
  starts:
    - botmap count -t place --in Reykjavik --where categories.primary=hotel
    - botmap count -t place --in Reykjavík --where categories.primary=hotel

- id: brooklyn-coffee
  question: I live in Williamsburg, the Brooklyn one. How many coffee shops do we have?
  reference: botmap count -t place --in 'Williamsburg, NY' --where categories.primary=coffee_shop
  starts:
    - |
      botmap categories --in 'Williamsburg, NY' | grep coffee | awk '{print $2}'
      botmap count -t place --in 'Williamsburg, NY' --where categories.primary=$found
    - botmap count -t place --in 'Williamsburg, NY' --where categories.primary=coffee_shop

- id: mass-ave
  question: Count the addresses along Massachusetts Avenue in Cambridge, MA.
  reference: botmap count -t address --in 'Cambridge, MA' --where 'street=MASSACHUSETTS AVENUE'
  starts:
    - botmap count -t address --in 'Cambridge, MA' --where 'street=Massachusetts Avenue'
    - botmap addresses --in 'Cambridge, MA' --street 'Massachusetts Avenue' -f geojsonseq | wc -l

- id: residential-buildings
  question: How many of the buildings in Cambridge, MA are residential?
  reference: botmap count -t building --in 'Cambridge, MA' --where subtype=residential
  starts:
    - botmap count -t building --in 'Cambridge, MA' --where subtype=residential
    - botmap count -t building --in 'Cambridge, MA' --where class=residential

- id: malta-motorways
  question: How many motorway segments does the country of Malta have?
  reference: botmap count -t segment --in Malta --where class=motorway
  starts:
    - botmap count -t segment --in Malta --where class=motorway

- id: distinct-categories
  question: How many different kinds of place (primary categories) exist in Monaco?
  reference: botmap categories --in Monaco --top 100000 | wc -l
  starts:
    - botmap categories --in Monaco --top 200 | wc -l
    - botmap categories --in Monaco --top 5000 | wc -l

- id: tall-buildings
  question: Count the buildings above 60 metres in Cambridge, MA.
  reference: botmap count -t building --in 'Cambridge, MA' --where 'height>60'
  starts:
    - botmap count -t building --in 'Cambridge, MA' --where 'height>60'

- id: chemists-uk
  question: How many chemists, as in pharmacies, are there in Cambridge in England?
  reference: botmap count -t place --in 'Cambridge, GB' --where categories.primary=pharmacy
  starts:
    - |
      botmap categories --in 'Cambridge, GB' | grep pharmacy | awk '{print $2}'
      botmap count -t place --in 'Cambridge, GB' --where categories.primary=$found

- id: launderettes
  question: Where I come from we say launderette. How many are in Rhode Island?
  reference: botmap count -t place --in 'Rhode Island' --where categories.primary=laundromat
  starts:
    - |
      botmap categories --in 'Rhode Island' | grep laundromat | awk '{print $2}'
      botmap count -t place --in 'Rhode Island' --where categories.primary=$found
    - |
      botmap categories --in 'Rhode Island' --top 30 | grep laundromat | awk '{print $2}'
      botmap count -t place --in 'Rhode Island' --where categories.primary=$found

- id: playgrounds
  question: How many playground areas are drawn on the land-use map of Cambridge, MA?
  reference: botmap count -t land_use --in 'Cambridge, MA' --where class=playground
  starts:
    - botmap count -t land_use --in 'Cambridge, MA' --where class=playground
    - botmap --json count -t land_use --in 'Cambridge, MA' --where class=playground | grep -o '"count":.*' | tr -dc 0-9
    - botmap count --type land_use --in 'Cambridge, MA' --where class=playground
    - botmap count -t land_use --in 'Cambridge, MA' --where 'class in [playground]'
    - botmap download -t land_use --in 'Cambridge, MA' --where class=playground -f geojsonseq | wc -l
    - botmap count -t land_use --in 'Cambridge, MA' --where subtype=playground

- id: hydrants
  question: Count the fire hydrants in Luxembourg City.
  reference: botmap count -t infrastructure --in Luxembourg --where class=fire_hydrant
  starts:
    - botmap count -t infrastructure --in Luxembourg --where class=fire_hydrant
    - botmap --json count -t infrastructure --in Luxembourg --where class=fire_hydrant | grep -o '"count":.*' | tr -dc 0-9
    - botmap count --type infrastructure --in Luxembourg --where class=fire_hydrant
    - botmap count -t infrastructure --in Luxembourg --where 'class in [fire_hydrant]'
    - botmap download -t infrastructure --in Luxembourg --where class=fire_hydrant -f geojsonseq | wc -l
    - botmap count -t infrastructure --in Luxembourg --where subtype=fire_hydrant

- id: benches
  question: How many public benches are mapped in Monaco?
  reference: botmap count -t infrastructure --in Monaco --where class=bench
  starts:
    - botmap count -t infrastructure --in Monaco --where class=bench
    - botmap --json count -t infrastructure --in Monaco --where class=bench | grep -o '"count":.*' | tr -dc 0-9
    - botmap count --type infrastructure --in Monaco --where class=bench
    - botmap count -t infrastructure --in Monaco --where 'class in [bench]'
    - botmap download -t infrastructure --in Monaco --where class=bench -f geojsonseq | wc -l
    - botmap count -t infrastructure --in Monaco --where subtype=bench

- id: cycleways
  question: How many cycleway segments does Reykjavík have?
  reference: botmap count -t segment --in Reykjavík --where class=cycleway
  starts:
    - botmap count -t segment --in Reykjavík --where class=cycleway
    - botmap --json count -t segment --in Reykjavík --where class=cycleway | grep -o '"count":.*' | tr -dc 0-9
    - botmap count --type segment --in Reykjavík --where class=cycleway
    - botmap count -t segment --in Reykjavík --where 'class in [cycleway]'
    - botmap download -t segment --in Reykjavík --where class=cycleway -f geojsonseq | wc -l
    - botmap count -t segment --in Reykjavík --where subtype=cycleway

- id: vets
  question: How many vets are there in Cambridge, MA?
  reference: botmap count -t place --in 'Cambridge, MA' --where categories.primary=veterinarian
  sealed: true
  starts:
    - |
      botmap categories --in 'Cambridge, MA' | grep veterinarian | awk '{print $2}'
      botmap count -t place --in 'Cambridge, MA' --where categories.primary=$found

- id: pitches
  question: How many sports pitches are on the land-use map of Rhode Island?
  reference: botmap count -t land_use --in 'Rhode Island' --where class=pitch
  sealed: true
  starts:
    - botmap count -t land_use --in 'Rhode Island' --where subtype=pitch
    - botmap count -t land_use --in 'Rhode Island' --where class=pitch

- id: woods
  question: How many woods are mapped as natural land features in Reykjavík?
  reference: botmap count -t land --in Reykjavík --where class=wood
  sealed: true
  starts:
    - botmap count -t land_use --in Reykjavík --where class=wood
    - botmap count -t land --in Reykjavík --where class=wood
