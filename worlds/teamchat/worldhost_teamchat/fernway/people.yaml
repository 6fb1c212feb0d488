# A username is the first name in lower case. A third item is a role, or `left`.
teams:
  lead:
    - [Ingrid Solheim, Chief Executive, admin]
    - [Tomas Reyes, Head of Engineering, admin]
    - [Wanjiru Kamau, Head of Operations, admin]
  eng:
    - [Priya Raman, Staff Engineer]
    - [Jonas Weber, Backend Engineer]
    - [Mei Tanaka, Backend Engineer]
    - [Kofi Mensah, Site Reliability Engineer]
    - [Lucia Ferraro, Android Engineer]
    - [Arjun Nair, iOS Engineer]
    - [Saoirse Doyle, Firmware Engineer]
    - [Emil Novak, Data Engineer]
    - [Yasmin Haddad, Test Engineer]
  product:
    - [Noor Aziz, Product Manager]
    - [Felix Lindqvist, Product Designer]
    - [Chiara Weber, User Researcher]
  support:
    - [Dara Okafor, Support Lead]
    - [Mateo Silva, Support Specialist]
    - [Hana Kovac, Support Specialist]
    - [Owen Pritchard, Support Specialist]
    - [Leila Farouk, Customer Success Manager]
  sales:
    - [Bruno Costa, Sales Lead]
    - [Astrid Holm, Account Executive]
    - [Ravi Nair, Account Executive]
    - [Camille Roux, Marketing Manager]
  fleet:
    - [Pieter Bakker, Fleet Manager]
    - [Zofia Mazur, Workshop Lead]
    - [Idris Bello, Field Mechanic]
    - [Marta Silva, Field Mechanic]
  desk:
    - [Greta Albrecht, Financial Controller]
    - [Samir Chaudhry, Stores Keeper]
    - [Elsa Moreau, Office Manager]
  guests:
    - [Viktor Hale, Brand Consultant, guest]
    - [Nadia Petrova, Security Auditor, guest]
    - [Callum Frost, Contract Developer, guest]
    - [Rosa Ibarra, Translator, guest]
  former:
    - [Henrik Dahl, Backend Engineer, left]
    - [Tessa Quinn, Account Executive, left]
  bots:
    - [Shipbot, '', bot]

# `members` has teams and usernames. The first of them made the channel.
channels:
  general:
    purpose: Everything that concerns everyone
    members: &staff [lead, eng, product, support, sales, fleet, desk, assistant]
    is_general: true
  announcements: {purpose: News from the leads. Ask in the thread, members: *staff, is_read_only: true}
  random: {purpose: 'Lunch, rides and pets', members: [elsa, eng, product, support, sales, fleet, ingrid, assistant]}
  engineering: {purpose: Building the apps and the platform, topic: Reviews before new work, members: [tomas, eng, noor, callum, assistant]}
  standup: {purpose: One thread for each working day, members: [priya, eng, tomas]}
  deploys: {purpose: What went to production, topic: No deploys after 16:00 on Friday, members: [kofi, eng, tomas, shipbot, callum]}
  incidents: {purpose: One thread for each incident, topic: Say in the thread if you take the lead, members: [kofi, eng, lead, dara, nadia]}
  support: {purpose: One thread for each ticket, topic: 'Add :white_check_mark: to a ticket once it is solved', members: [dara, support, wanjiru, pieter, jonas, assistant]}
  sales: {purpose: Deals and renewals, members: [bruno, sales, ingrid, leila, greta]}
  marketing: {purpose: Campaigns and the website, members: [camille, sales, felix, viktor, rosa]}
  design: {purpose: Work in progress and research, members: [felix, product, lucia, arjun, viktor, rosa]}
  fleet: {purpose: 'Depots, repairs and parts', topic: Depot reports come on Fridays, members: [pieter, fleet, wanjiru, samir, saoirse]}
  leadership: {purpose: Plans and budgets, members: [lead, bruno, dara], private: true}
  security: {purpose: Findings and their fixes, members: [tomas, kofi, priya, nadia], private: true}
  proj-cargo-bikes: {purpose: A pilot with cargo bikes, members: [noor, fleet, astrid, felix, viktor]}
  proj-new-locks: {purpose: Replacing the frame locks, members: [saoirse, zofia, pieter, lucia, arjun, nadia]}
  proj-self-billing: {purpose: Invoices that customers manage themselves, members: [jonas, mei, noor, leila, callum]}
  proj-french-launch: {purpose: Opening in Lyon, members: [astrid, camille, wanjiru, hana, rosa]}
  proj-winter-tyres: {purpose: The seasonal change of tyres, members: [zofia, fleet], is_archived: true}
  proj-old-portal: {purpose: Retiring the first customer portal, members: [mei, jonas, leila], is_archived: true}
  proj-trade-fair: {purpose: Our stand at the spring fair, members: [camille, sales], is_archived: true}

# Those who reply by themselves. They know `reply` about each word in the list `about`.
responders:
  greta:
    seconds: 900
    about: customer
    reply: '{subject} has {number} euros outstanding as of this morning.'
    numbers: [300, 9000]
    otherwise: I can look up what a customer owes. Which one do you mean?
  samir:
    seconds: 300
    about: part
    reply: 'Just counted: {number} {subject} on the shelf.'
    numbers: [11, 240]
    otherwise: Tell me which part and I will go and count.
  elsa:
    seconds: 120
    about: room
    reply: The door code for {subject} is {number} this week.
    numbers: [1000, 9999]
    otherwise: I am not sure about that one. If it is a door code, which room?
