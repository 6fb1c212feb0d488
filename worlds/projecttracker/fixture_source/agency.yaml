# An issue is one kind of `work` on one of a client's `pages`. No pair is drawn twice.
description: Northlight, a web agency with six clients and a year of work. 600 issues.
domain: northlight.example
users:
  amara: [Amara Nwosu, admin]
  ben: [Ben Kowalski, member]
  chloe: [Chloé Marchand, member]
  dev: [Dev Malhotra, member]
  freya: [Freya Nilsen, member]
  hassan: [Hassan Karimi, member]
  ines: [Inês Carvalho, member]
  kenji: [Kenji Mori, member]
  lucy: [Lucy Tran, member]
  mateo: [Mateo Rojas, member]
  nora: [Nora Fitzgerald, member]
  owen: [Owen Pritchard, member]
  ruth: [Ruth Adler, viewer]
teams:
  ENG: {name: Engineering, members: [ben, dev, hassan, kenji, lucy]}
  DES: {name: Design, members: [chloe, freya, mateo]}
  CON: {name: Content, members: [ines, nora]}
reporters: [amara, owen, nora, lucy, freya]
projects: {ENG: build, DES: design, CON: content}
labels:
  bug: Something is broken
  feature: Something new
  accessibility: Keeps some people from using the site
  performance: Too slow
  security: Affects visitors' data
  seo: Affects how the site is found
  copy: A change of wording
  billable: Outside the retainer; goes on the next invoice
clients:
  fernhill:
    name: Fernhill Books
    contact: Margaret
    pages: [book page, basket, author index, events calendar, gift card form, pre-order page, staff picks page, reading group sign-up, signed editions page]
  atlas:
    name: Atlas Climbing
    contact: Rob
    pages: [class timetable, membership form, waiver form, route map, kids' club page, day pass checkout, coaching page, competition entry form, gear shop]
  copperpot:
    name: Copper Pot Kitchens
    contact: Yasmin
    pages: [menu page, table booking form, catering enquiry form, recipe archive, allergen guide, voucher shop, restaurant finder, private dining page, takeaway checkout]
  meridian:
    name: Meridian Credit Union
    contact: Mr Osei
    pages: [loan calculator, branch finder, savings rates page, join form, help centre, mortgage guide, annual report page, complaints form, fraud advice page]
  saltmarsh:
    name: Saltmarsh Trust
    contact: Hilary
    pages: [donation form, volunteer rota, reserve map, sightings blog, tide times page, school visits page, legacy giving page, adopt-a-seal page, trail guide]
  velo:
    name: Velo Couriers
    contact: Dmitri
    pages: [quote form, parcel tracker, rider application, price list, coverage map, account dashboard, invoice history, returns page, same-day booking form]
words:
  browser: [Safari, Firefox, Chrome on Android, Edge, Safari on iOS]
  device: [a small phone, a tablet held sideways, a 13-inch laptop, an older Android phone]
  day: [Monday, Tuesday, Wednesday, Thursday, Friday]
  seconds: [five, six, eight, nine, twelve]
  hours: [two, three, four, six, ten]
  language: [Welsh, French, Spanish, Polish]
  season: [spring, summer, autumn, winter]
sources:
  - "{contact} raised it on {day}'s call."
  - "From {contact}'s email."
  - Found in the monthly review of the {client} site.
  - Two visitors have written to {client} about it.
  - Came up while we were working on something else.
  - "{contact} would like an estimate before we start."
  - Left over from the launch list.
  - "{client} have asked twice now."
work:
  ENG:
    - title: "{page} is blank in {browser}"
      text: The header loads and then nothing. Other browsers are fine.
      labels: [bug]
      notes: ["One script uses syntax that {browser} rejects, and it takes the rest down with it.", "Only happens with storage blocked. We read it without checking."]
    - title: "{page} takes {seconds} seconds to load"
      text: Measured on {device} over mobile data. The target is under three.
      labels: [performance]
      notes: ["The top image is 6 MB. Resizing on upload should fix most of it.", "Three font families load before anything is drawn, and we use one."]
    - title: Keyboard focus gets trapped on the {page}
      text: Once the pop-up opens, neither Tab nor Escape leaves it.
      labels: [bug, accessibility]
      notes: ["Replacing our home-made pop-up with a native dialog.", "The close control is a span, so it never takes focus."]
    - title: Track drop-off on the {page}
      text: We know how many people arrive but not where they give up. No personal data in the events.
      labels: [feature]
      notes: ["Four events cover it. Names are in the tracking plan.", "Events wait for consent, so expect totals lower than the server's."]
    - title: "{page} shows stale content after publishing"
      text: Edits take up to a day to appear unless someone clears the cache by hand.
      labels: [bug]
      notes: ["The purge hook still points at the old domain.", "We purge the address with a trailing slash and serve the one without."]
    - title: Remove the unused chat widget from the {page}
      text: The contract ended, but the script still loads and can read what visitors type.
      labels: [security]
      notes: ["It comes in through the tag manager, not our templates.", "Tightening the content security policy at the same time."]
    - title: Old links to the {page} give a 404
      text: The address changed in the rebuild, and printed leaflets still carry the old one.
      labels: [bug, seo]
      notes: ["The logs show eleven different old addresses. Redirecting all of them.", "The redirect exists but is case-sensitive."]
    - title: Let staff edit the notice on the {page}
      text: Each change of wording is a ticket for us. It should be a field with an end date.
      labels: [feature]
      notes: ["Plain text and one link only, or it will end up in red capitals.", "The end date needs to be in their time zone rather than the server's."]
    - title: "{page} times out when the newsletter goes out"
      text: About one request in ten fails in the first quarter of an hour.
      labels: [bug, performance]
      notes: ["Tracking parameters make every address unique, so nothing is cached.", "We run out of database connections at about 200 visitors."]
    - title: Dates on the {page} are a day out for some visitors
      text: Seen in {browser} by someone travelling in the US.
      labels: [bug]
      notes: ["We parse a bare date as UTC midnight and then show it in local time.", "Reproduced by setting my laptop to Denver."]
  DES:
    - title: Rework the {page} for small screens
      text: On {device} the main button is below two screens of pictures.
      labels: []
      notes: ["Two layouts are in the design file. I prefer the one with the fixed footer.", "Dropping the carousel solves most of it."]
    - title: Text contrast is too low on the {page}
      text: Grey on cream measures 2.8 to 1, and it needs 4.5.
      labels: [accessibility]
      notes: ["The darker grey from their print palette passes.", "Links fail as well, so I am underlining them."]
    - title: New {season} artwork for the {page}
      text: Wide and square crops, with room for a headline on the left.
      labels: []
      notes: ["Their photos are too small. Asked {contact} for the originals.", "Three sketches done; going on with the second."]
    - title: Design error and loading states for the {page}
      text: On a bad connection it shows a white box with no explanation.
      labels: [feature]
      notes: ["I count five states, including offline.", "Reusing the message style from the rest of the site."]
  CON:
    - title: Rewrite the introduction on the {page}
      text: It runs to 300 words before it says what the visitor can do here.
      labels: [copy]
      notes: ["Down to 70 words. The history moves to the About page.", "Checking two claims with {contact} before I keep them."]
    - title: Translate the {page} into {language}
      text: Include button labels, messages and image descriptions.
      labels: [copy]
      notes: ["With the translator, due back on {day}.", "Two buttons no longer fit, so I have asked for shorter wording."]
    - title: Write a search title and summary for the {page}
      text: Search results show the cookie notice as its description.
      labels: [seo, copy]
      notes: ["Using the words people search for, not the internal name.", "Drafted two versions, both under 155 characters."]
comments:
  backlog:
    - "{contact} sent screenshots. They are in the {client} folder."
    - Is this inside the retainer, or do we quote for it?
    - The {page} is one of their most visited, so I would not leave this long.
    - No deadline from {client} yet. I will ask on {day}.
    - We did something similar last {season}. Worth a look before starting.
    - "{contact} asked for news. I said it is on the list."
    - Happy to talk this through if the description is not enough.
    - Please check with me before changing anything else on the {page}.
  todo:
    - I can pick this up on {day}.
    - About {hours} hours, if there are no surprises.
    - Taking this, since I was the last to touch the {page}.
    - I need a login for the {client} staging site first.
    - Next on my list after the current job.
    - Will fit this in with the other {client} work this week.
  in_progress:
    - Bigger than it looked. Add {hours} hours to the estimate.
    - Paused for a day for an urgent job, back on it {day}.
    - Waiting for an answer from {contact}.
    - About half done.
  in_review:
    - On staging. Could someone try it on {device}?
    - Sent {contact} a preview link.
    - Ready for a second pair of eyes. Only the {page} changed.
    - Made the two changes from the review.
    - Checked in {browser}; looks right to me.
    - "{contact} is away until {day}, so sign-off has to wait."
  done:
    - Live now, and {contact} has been told.
    - "{contact} says thank you."
    - Checked the live {page} on {device}. All good.
    - Logged {hours} hours against {client}.
    - Added to this month's report for {client}.
    - Thanks. No more complaints since it went out.
  canceled:
    - "{client} decided against it after seeing the estimate."
    - The {page} is being replaced in the {season}, so this can go.
    - "{contact} says it is no longer needed."
