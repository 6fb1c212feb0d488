# Each step under `then` is a user and what they did: a comment, changed fields, or `archive`.
description: Tidepool, eight people who make booking software for small clinics. 40 issues.
domain: tidepool.example
users:
  priya: [Priya Raman, admin]
  marco: [Marco Bellini, member]
  jun: [Jun Watanabe, member]
  sam: [Sam Okafor, member]
  samira: [Samira Haddad, member]
  elena: [Elena Petrova, member]
  tomas: [Tomás Ferreira, member]
  grace: [Grace Lindqvist, viewer]
teams:
  ENG: {name: Engineering, members: [priya, marco, jun, sam, samira]}
  DES: {name: Design, members: [elena, jun]}
  OPS: {name: Operations, members: [tomas, priya]}
labels:
  bug: Something that used to work, or should, does not
  feature: Something new for clinics or patients
  customer: Reported by a paying clinic
  security: Affects patient data or access to it
  performance: Too slow, or too costly to run
  tech-debt: Makes later work slower
  needs-design: Waiting for a design
projects:
  booking: {team: ENG, name: Online booking, description: The page where patients pick a slot.}
  reminders: {team: ENG, name: Reminders, description: Texts and emails before an appointment.}
  billing: {team: ENG, name: Billing, description: "Deposits, invoices and refunds."}
  calendar-sync: {team: ENG, name: Calendar sync, description: Two-way sync with staff calendars.}
  mobile-app: {team: ENG, name: Mobile app, description: An app for clinic staff., status: planned}
  refresh: {team: DES, name: Design refresh, description: One look across the product.}
  compliance: {team: OPS, name: Compliance, description: What the autumn audit will ask for.}
issues:
  ENG-1:
    title: Two patients can book the same slot
    description: Harbour Physio had two people arrive for 14:30. Both requests passed the availability check before either was saved.
    by: tomas
    project: booking
    priority: urgent
    labels: [bug, customer]
    then:
      - priya: {assignee_id: marco, status: in_progress}
      - marco: Reproduced with two tabs. Adding a unique index on practitioner and start time.
      - marco: {status: done}
      - tomas: Told the clinic. They were nice about it.
  ENG-2:
    title: Let patients reschedule from the confirmation email
    description: Reception spends about an hour a day moving appointments by phone. A signed link should be enough; no login.
    by: priya
    project: booking
    priority: high
    labels: [feature]
    assignee_id: jun
    then:
      - jun: {status: in_progress}
      - jun: Should the link stop working inside the cancellation window?
      - priya: Yes. Show the clinic's phone number instead.
  ENG-3:
    title: Reminders go out an hour late after the clocks change
    description: We store the UTC offset at booking time rather than the clinic's time zone.
    by: sam
    project: reminders
    priority: high
    labels: [bug]
    assignee_id: sam
    then:
      - sam: {status: in_progress}
      - sam: Backfilled 1,912 future appointments with a proper zone name.
      - sam: {status: done}
  ENG-4:
    title: Move session storage out of the web process
    description: Every deploy signs everyone out, so we only deploy at night.
    by: marco
    status: backlog
    labels: [tech-debt]
  DES-1:
    title: Choose a type scale
    description: We use eleven font sizes. Five should do.
    by: elena
    project: refresh
    assignee_id: elena
    then:
      - elena: {status: done}
  ENG-5:
    title: Take a deposit when booking
    description: Clinics want a card deposit for first visits to cut no-shows. The amount is set per service.
    by: priya
    project: billing
    priority: high
    labels: [feature]
    assignee_id: samira
    then:
      - samira: {status: in_progress}
      - samira: Works end to end in the sandbox, including a failed 3-D Secure challenge.
      - samira: {status: in_review}
  ENG-6:
    title: Import busy times from staff calendars
    description: Read-only to begin with. Poll every five minutes.
    by: priya
    project: calendar-sync
    labels: [feature]
    assignee_id: marco
    then:
      - marco: {status: done}
  OPS-1:
    title: Sign a data processing agreement with the SMS provider
    by: tomas
    project: compliance
    priority: high
    assignee_id: tomas
    then:
      - tomas: Countersigned copy is in the legal folder.
      - tomas: {status: done}
  ENG-7:
    title: Invoice PDF cuts off long clinic names
    description: Anything past about 40 characters runs under the logo.
    by: tomas
    project: billing
    priority: low
    labels: [bug, customer]
    then:
      - samira: {assignee_id: samira, status: in_progress}
      - samira: The name now wraps onto a second line.
      - samira: {status: done}
      - priya: archive
  ENG-8:
    title: Week view is slow for clinics with many practitioners
    description: Northgate Dental has 22 practitioners and waits nine seconds for the week view.
    by: tomas
    project: booking
    labels: [performance, customer]
    then:
      - priya: {assignee_id: marco}
      - marco: One query per practitioner per day. That is 154 queries for one screen.
      - jun: Northgate's renewal is next month and they brought this up on the call.
      - tomas: {priority: high}
      - marco: {status: in_progress}
  ENG-9:
    title: Try sending reminders by fax
    description: One prospect asked.
    by: tomas
    project: reminders
    priority: low
    then:
      - priya: They signed without it.
      - priya: {status: canceled}
      - priya: archive
  DES-2:
    title: Redesign the slot picker for small screens
    description: Seven in ten bookings come from phones, and the grid needs sideways scrolling.
    by: elena
    project: refresh
    priority: high
    assignee_id: elena
    then:
      - elena: {status: in_progress}
      - elena: Tested a day-by-day list with five patients. All five finished without help.
      - elena: {status: in_review}
  ENG-10:
    title: Password reset links never expire
    description: A link from January still worked today. They should last one hour and work once.
    by: samira
    priority: urgent
    labels: [bug, security]
    assignee_id: priya
    due_date: "2026-05-29"
    then:
      - priya: {status: in_progress}
      - priya: New links expire. Still need to revoke the ones already sent.
  ENG-11:
    title: Let patients reply STOP to opt out of texts
    description: The carrier blocks the number anyway, but we keep trying and paying for it.
    by: sam
    project: reminders
    labels: [feature]
    assignee_id: sam
    due_date: "2026-06-12"
  ENG-12:
    title: CSV export drops appointments on the last day of the range
    description: Exporting 1 to 31 March gives nothing for the 31st. The end date is read as midnight at the start of that day.
    by: tomas
    project: billing
    priority: high
    labels: [bug, customer]
    then:
      - priya: {assignee_id: jun}
      - jun: {status: in_progress}
      - tomas: Willow Street's accountant noticed this, so their March totals were short.
      - jun: Fix is merged. It goes out with the next release.
  ENG-13:
    title: Write bookings back to staff calendars
    description: Use initials only in the event title; a calendar may be shared with family.
    by: priya
    project: calendar-sync
    labels: [feature]
    assignee_id: marco
    then:
      - marco: {status: in_progress}
      - marco: {status: done}
  OPS-2:
    title: Restore a backup and time it
    description: We have never tried. The auditor will ask.
    by: priya
    project: compliance
    priority: high
    assignee_id: tomas
    due_date: "2026-05-22"
    then:
      - tomas: Waiting for a spare database host.
  ENG-14:
    title: Waiting list for fully booked days
    description: When a slot frees up, text the first person on the list and hold it for 20 minutes.
    by: tomas
    project: booking
    status: backlog
    labels: [feature, customer, needs-design]
  ENG-15:
    title: Refund fails when the deposit was paid with an expired card
    description: The provider accepts these refunds. Our own check refuses them first.
    by: samira
    project: billing
    labels: [bug]
    assignee_id: samira
  DES-3:
    title: Empty states for a new clinic
    description: A new account opens on a blank calendar with no hint of what to do first.
    by: tomas
    project: refresh
    assignee_id: jun
  ENG-16:
    title: Upgrade the database to the current major version
    description: Ours leaves support in November. Expect ten minutes of downtime.
    by: marco
    labels: [tech-debt]
    assignee_id: marco
    due_date: "2026-07-31"
  ENG-17:
    title: Reminder text shows the wrong address for clinics with two sites
    description: The template always uses the first site. A patient of Oakfield Osteopathy drove to the wrong town.
    by: tomas
    project: reminders
    priority: high
    labels: [bug, customer]
    assignee_id: sam
    then:
      - sam: {status: in_progress}
      - sam: Fixed for texts. Emails were already right.
      - sam: {status: in_review}
  ENG-18:
    title: Rate-limit the sign-in form
    description: One address tried 4,000 passwords on Sunday night.
    by: priya
    priority: high
    labels: [security]
    then:
      - marco: How many tries before we lock? I would say ten.
      - priya: Reception desks share one address, so count per account. Five tries, then a 15 minute wait.
      - tomas: Fifteen minutes is a long time with a queue at the desk. Could it be shorter?
      - priya: Fair. Final answer is five tries, then a 3 minute wait.
  ENG-19:
    title: Recurring events are imported only once
    description: A weekly staff meeting blocks the first week and no others.
    by: jun
    project: calendar-sync
    labels: [bug]
    assignee_id: marco
    then:
      - marco: {status: done}
  OPS-3:
    title: Write the incident response runbook
    description: Who is called, who tells the clinics, and within how long.
    by: priya
    project: compliance
    assignee_id: priya
    due_date: "2026-06-30"
  ENG-20:
    title: Screen readers skip the available times
    description: The slots are plain divs with click handlers. They need to be buttons.
    by: elena
    project: booking
    priority: high
    labels: [bug]
    assignee_id: jun
    due_date: "2026-05-27"
  ENG-21:
    title: Sync stops silently when a calendar token is revoked
    description: Tell the practitioner, and show a banner until they reconnect.
    by: marco
    project: calendar-sync
    priority: low
    labels: [bug]
    assignee_id: marco
  DES-4:
    title: Waiting list screens
    description: Joining, leaving, and the offer that arrives by text. For ENG-14.
    by: priya
    project: refresh
    status: backlog
  ENG-22:
    title: Choose a framework for the staff app
    description: Two days at most. It needs push notifications and today's list offline.
    by: priya
    project: mobile-app
    status: backlog
    priority: low
  ENG-23:
    title: Monthly export is missing the final day
    description: Birch Lane Podiatry exported April and the 30th is not in the file.
    by: tomas
    project: billing
    labels: [bug, customer]
  ENG-24:
    title: Send reminders in the patient's language
    description: Start with Spanish and Polish. Accented letters halve the length of a text, so keep the templates short.
    by: sam
    project: reminders
    status: backlog
    labels: [feature]
    assignee_id: sam
  OPS-4:
    title: Remove access for last summer's contractors
    by: priya
    project: compliance
    labels: [security]
    assignee_id: tomas
    then:
      - tomas: Three accounts removed. One still had a deploy key, now rotated.
      - tomas: {status: done}
  ENG-25:
    title: Patient phone numbers appear in error logs
    description: A failed send logs the whole request. Mask all but the last two digits.
    by: samira
    project: reminders
    priority: high
    labels: [security, bug]
    then:
      - priya: {assignee_id: sam}
      - sam: The logs are kept for 300 days, so the old ones need scrubbing too.
  ENG-26:
    title: Booking tests fail when run after 23:00
    description: They book "an hour from now" and expect it to be today.
    by: jun
    priority: low
    labels: [tech-debt]
    then:
      - jun: {assignee_id: jun, status: done}
  DES-5:
    title: Check colour contrast on appointment types
    description: White on the pale yellow measures 1.4 to 1.
    by: jun
    project: refresh
    priority: low
    assignee_id: elena
  ENG-27:
    title: Show VAT separately on invoices
    description: Treatment is exempt but products are not, and one invoice can hold both.
    by: tomas
    project: billing
    labels: [feature, customer]
    assignee_id: samira
    due_date: "2026-06-01"
  ENG-28:
    title: Patient search ignores accents
    description: Searching for Muller should find Müller, and Zoe should find Zoë.
    by: tomas
    labels: [bug, customer]
    then:
      - marco: {assignee_id: marco, status: done}
  OPS-5:
    title: Renew the cyber insurance policy
    description: The broker wants our answers two weeks before it lapses.
    by: tomas
    assignee_id: tomas
    due_date: "2026-06-19"
  ENG-29:
    title: Buffer time between appointments
    description: Ten minutes to clean a room, set per service and hidden from patients.
    by: tomas
    project: booking
    labels: [feature, needs-design]
  ENG-30:
    title: Nightly report query locks the appointments table
    description: Bookings made between 02:00 and 02:04 time out. Run it on the replica.
    by: marco
    labels: [performance]
