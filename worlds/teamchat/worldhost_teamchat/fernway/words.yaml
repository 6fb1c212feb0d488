# `{name}` in a text is drawn from the list of that name, once for a whole thread.
# `{n}` is a small number and `{pr}` a large one.
lists:
  customer: [
    Alder Clinic, Brightwater Labs, Cobalt Freight, Dunmore College, Eastgate Foods,
    Foxglove Studio, Granite Mutual, Harbourside Hotels, Ironleaf Energy, Juniper Schools,
    Kestrel Media, Lantern Books, Millbrook Council, Northfold Dairy, Orchard Dental,
    Pennywell Bank, Quarry Games, Redfern Legal, Saltmarsh Brewing, Tidewell Care,
  ]
  prospect: [
    Ashby, Birchall, Calder, Denholm, Elmstead, Farrow, Glenarm, Hartwell, Ivybridge, Jessop,
    Kirkby, Lydgate,
  ]
  trade: [Logistics, Architects, Pharma, Software, Textiles]
  service: [billing, bookings, lock-gateway, rider-app, telemetry, portal, notifications, maps]
  depot: [Ghent, Utrecht, Leeds, Aarhus, Bremen, Porto]
  part: [brake pads, chains, inner tubes, batteries, saddles, mudguards, rear lights, kickstands]
  room: [the Attic, the Boathouse, the Greenhouse, the Library, the Velodrome]
  day: [Monday, Tuesday, Wednesday, Thursday, Friday]
  screen: [
    sign-up flow, damage report, invoice page, route planner, battery warning,
    handover checklist,
  ]
  food: [dumplings, falafel, ramen, tacos, pierogi, dosa, focaccia]
  work: [
    the retry logic in, the flaky tests of, a slow query in, the alerts for, the upgrade of,
    the access rules of, the docs for, a memory leak in, the load test of, the dead code in,
    the time zone bug in, the caching in,
  ]
  problem:
    - a rider cannot unlock their bike since the last app update
    - last month's invoice lists {n} bikes too many
    - '{n} batteries stop charging at about half'
    - they want to move {n} bikes to their {depot} office
    - a bike was stolen from outside the station
    - new starters are not getting the invitation email
    - the usage export is empty for last week
    - squealing brakes on {n} bikes after the rain
    - they were charged twice for one repair
    - their admin has left and nobody can sign in
    - the map shows one of their bikes in the sea
    - a rider needs a smaller frame
  symptom:
    - is timing out for about one request in ten
    - is returning errors to every caller
    - is running twenty minutes behind
    - keeps restarting
    - is serving yesterday's data
    - is refusing valid sign-ins
  cause:
    - an expired certificate
    - a full disk on the primary
    - a migration that locked a busy table
    - a bad feature flag
    - an outage at our SMS provider
    - a connection pool that was too small
    - a retry storm from old app versions

standup:
  open:
    - 'Morning! What is everyone on today?'
    - Stand-up thread. Blockers first please.
    - Good morning. Updates below.
  update:
    - Finished {work} {service}. Reviews today.
    - Still on {work} {service}, should be done by {day}.
    - Picking up {work} {service}. No blockers.
    - 'Blocked on {work} {service}: I need a review of PR {pr}.'
    - Pairing on {work} {service} this morning, then interviews.
    - Half day for me. I will get {work} {service} over the line first.
ticket:
  claim:
    - I will take this one.
    - 'Mine, I spoke to them last week.'
    - On it.
    - Calling them now.
    - I can pick this up after lunch.
  progress:
    - Asked them for the frame numbers.
    - They have sent a screenshot. Checking it against our logs.
    - 'The {depot} depot can send someone on {day}.'
    - 'No answer yet, I will try again tomorrow.'
    - Same pattern as a case last month.
    - Engineering is having a look.
  solved:
    - 'Solved, and they have confirmed it.'
    - Solved. I sent them a summary.
    - 'Solved, with a credit for the trouble.'
    - Solved on the phone just now.
incident:
  look:
    - The graphs turn bad right after the hour.
    - Nothing odd in the last deploy.
    - 'Support has {n} customers asking. I have updated the status page.'
    - I can reproduce it from home.
    - 'Only the {depot} region seems to be hit.'
cheer:
  - Well done!
  - That one took some patience.
  - 'Great news. When do they want the bikes?'
  - I will set up the onboarding call.
  - 'The {depot} depot can cover that.'
emoji: [tada, '+1', raised_hands, eyes, heart, bike]

# A question, and the three choices.
polls:
  - [the summer outing, Canoeing, Climbing, Picnic]
  - [the new van's name, Bertha, Spokes, Gustav]
  - [the next book for the book club, Middlemarch, Dracula, Persuasion]
  - [the colour of the team jerseys, Moss, Amber, Slate]
  - [the day for the all-hands, Monday, Wednesday, Thursday]
  - [this year's charity, Foodbank, Hospice, Woodland]
  - [the office plant, Fig, Fern, Cactus]
  - [the route of the June ride, Coast, Forest, Canal]
  - [the next coffee beans, Kenya, Peru, Sumatra]
  - [the hack day theme, Maps, Batteries, Accessibility]

announcements:
  - We have passed 4,000 bikes on the road. Thank you, all of you.
  - Expenses are now due by the 25th of each month.
  - The Porto depot opens next week, with two mechanics to begin with.
  - Please turn on two-step sign-in by Friday. After that it is required.
  - The office is closed on Good Friday and Easter Monday. Support runs a short shift.
  - Our insurer now covers riders' own helmets. The terms are in the handbook.
  - Review conversations start next week. Your lead will send a time.
  - Prices for new contracts rise by three percent in July. Present customers keep theirs.
  - The board has approved the Lyon launch for September.
  - The fire drill went well, apart from the bikes in the stairwell.
  - We are hiring a second firmware engineer. Referrals are welcome.
  - Summer hours begin in June, so Fridays end at 15:00.

# What people have scheduled: who, where, and the text.
reminders:
  - [dara, support, The weekend rota is open. Please pick a shift.]
  - [dara, general, Support is short-handed today. Please be patient with us.]
  - [bruno, sales, Forecasts are due at noon.]
  - [bruno, marketing, Last call for case studies.]
  - [pieter, fleet, Stock count this afternoon. Vans back by three.]
  - [pieter, proj-new-locks, The sample locks arrive today.]
  - [priya, engineering, The architecture review starts in an hour.]
  - [priya, security, Time to rotate the signing keys.]
  - [noor, design, The roadmap workshop is this afternoon.]
  - [noor, proj-cargo-bikes, Pilot feedback is due today.]

direct:
  - ['Do you have ten minutes on {day}?', 'Yes, any time after two.']
  - ['Could you look at my notes on {customer}?', 'Read them. I left {n} comments.', Thank you!]
  - ['Are you in the office on {day}?', Only in the morning.]
  - ['Lunch? I was thinking {food}.', 'Give me {n} minutes.']
  - ['Can we swap our slots on {day}?', Fine by me.]

# For each channel, threads: the first text begins one, and others reply with the rest.
talk:
  general:
    - ['Has anyone seen the key to {room}?', It was on the kitchen table., Back on its hook now.]
    - ['{customer} are visiting on {day}, so please keep {room} free.']
    - ['I am out on {day}. Anything urgent can go to my team.']
    - - 'A rider at {customer} wrote to say that they have sold their car.'
      - That is going on the wall.
      - Best thing I have read all week.
    - ['The wifi in {room} is down again.', Restarted it. Try now.]
    - - 'Who is going to {depot} on {day}? I have a box that needs a lift.'
      - I am. Leave it by the door.
    - ['There are {n} parcels at the front desk with no name on them.']
  random:
    - ['Anyone for {food} at half past twelve?', Count me in., 'Bring some back for me?']
    - - 'Rode in against the wind for {n} km and I want that noted.'
      - Noted.
      - It will have turned round by the evening.
    - ['There is cake in {room}.', 'There was cake in {room}.']
    - ['Any tips for a weekend in {depot}?', Follow the river and stop whenever you see a bakery.]
    - ['My cat joined the call with {customer} and got more questions than I did.']
    - ['Tried making {food} last night. The smoke alarm enjoyed it.', 'It takes about {n} tries.']
    - ['Slow ride after work on {day}, about {n} km. All welcome.', I will bring lights.]
  engineering:
    - - 'PR {pr} is ready: it deals with {work} {service}.'
      - 'Two small comments, otherwise good.'
      - Approved.
    - - 'Does anyone know why {service} builds take {n} minutes now?'
      - The cache key changed.
      - 'PR {pr} should bring it back down.'
    - - 'I will reset the staging database of {service} on {day}. Shout if you need anything in it.'
    - ['Who owns {work} {service}?', 'Nobody, I fear.', I can take it after this sprint.]
    - ['Wrote up what I learned from {work} {service}. It is in the wiki.', 'Very clear, thanks.']
    - - '{customer} are calling {service} {n} times a second. Is that expected?'
      - They poll instead of using webhooks. I will ask support to have a word.
  sales:
    - ['Call with {customer} moved to {day}.']
    - ['{customer} ask whether we can do {n} more bikes in {depot}.', 'Yes, from next month.']
    - - 'Does anyone have a reference customer near {depot}?'
      - '{customer} are always happy to talk.'
    - ['{customer} want a discount of {n} percent to renew.', Offer a free service visit instead.]
  marketing:
    - - 'The draft of the {customer} story is ready for comments.'
      - The second quote should be the headline.
    - ['The {depot} posters brought in {n} enquiries last week.', Better than the radio spot.]
    - ['Photo shoot in {depot} on {day}. We need {n} clean bikes.']
  design:
    - - 'New sketches of the {screen} are up.'
      - The second one is much easier to scan.
      - 'Does it hold up with large text?'
    - - 'We tested the {screen} with {n} riders. Most missed the back button.'
      - I will move it to the top.
    - ['Do we have French wording for the {screen} yet?', 'Coming on {day}.']
  fleet:
    - ['{depot} is running low on {part}.', 'I can send a box on {day}.']
    - ['Collected {n} bikes from {customer}. Most need new {part}.']
    - ['The {depot} van is at the garage until {day}.', We can lend ours for the morning.]
    - - 'The latest batch of {part} looks different. Has the supplier changed?'
      - 'Same supplier, new factory.'
  leadership:
    - - 'The lease in {depot} is up for renewal. They want {n} percent more.'
      - Let us look at two other sites first.
    - ['{customer} may leave at the end of the year.', 'I will visit them on {day}.']
  security:
    - ['Finding {pr}: {service} logs more than it should.', The fix is in review.]
    - ['Access review of {service} done. I removed {n} old accounts.']
  proj-cargo-bikes:
    - ['{customer} would try {n} cargo bikes in {depot}.', 'Do they have somewhere to park them?']
    - ['The cargo frames wear through {part} faster than we planned.']
  proj-new-locks:
    - ['Fitted {n} new locks in {depot} today.', 'Any pairing trouble?', None so far.]
    - ['Lock firmware build {pr} opens in under a second.']
  proj-self-billing:
    - ['{customer} have agreed to test the new invoices from {day}.']
    - ['Credit notes are in PR {pr}.', I will check the rounding.]
  proj-french-launch:
    - ['Viewing {n} possible depots in Lyon on {day}.', Check that a van can turn in the yard.]
    - ['The {screen} is translated and ready for a second reader.']
  proj-winter-tyres:
    - ['{depot} has {n} bikes left to switch back to summer tyres.']
  proj-old-portal:
    - ['{customer} have moved to the new portal. {n} to go.']
  proj-trade-fair:
    - ['We collected {n} cards at the stand on {day}.', I will follow them up.]
