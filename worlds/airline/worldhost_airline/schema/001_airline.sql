-- `position` keeps the order of the original's lists, which results show and the reward compares.
-- An `amount` is in dollars and keeps its type, because the original's reward tells 50 from 50.0.
-- `extra` is a JSON object of whatever else an agent put in a list's item. The original keeps that.

CREATE TABLE flights (
    flight_number TEXT PRIMARY KEY,
    position INTEGER NOT NULL UNIQUE,
    origin TEXT NOT NULL,
    destination TEXT NOT NULL,
    scheduled_departure_time_est TEXT NOT NULL,
    -- Ends in '+1' if the flight lands on the next day.
    scheduled_arrival_time_est TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX flights_by_route ON flights (origin, destination, position);

CREATE TABLE departures (
    flight_number TEXT NOT NULL REFERENCES flights,
    date TEXT NOT NULL,
    status TEXT NOT NULL,
    actual_departure_time_est TEXT,
    actual_arrival_time_est TEXT,
    estimated_departure_time_est TEXT,
    estimated_arrival_time_est TEXT,
    PRIMARY KEY (flight_number, date)
) STRICT, WITHOUT ROWID;

CREATE TABLE fares (
    flight_number TEXT NOT NULL,
    date TEXT NOT NULL,
    cabin TEXT NOT NULL,
    position INTEGER NOT NULL,
    seats INTEGER NOT NULL,
    price INTEGER NOT NULL,
    PRIMARY KEY (flight_number, date, cabin),
    FOREIGN KEY (flight_number, date) REFERENCES departures
) STRICT, WITHOUT ROWID;

CREATE TABLE users (
    user_id TEXT PRIMARY KEY,
    first_name TEXT NOT NULL,
    last_name TEXT NOT NULL,
    address1 TEXT NOT NULL,
    address2 TEXT NOT NULL,
    city TEXT NOT NULL,
    country TEXT NOT NULL,
    state TEXT NOT NULL,
    zip TEXT NOT NULL,
    email TEXT NOT NULL,
    dob TEXT NOT NULL,
    membership TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- Shown in the order of the rowid, which the reward does not compare.
CREATE TABLE payment_methods (
    user_id TEXT NOT NULL REFERENCES users,
    payment_id TEXT NOT NULL,
    source TEXT NOT NULL CHECK (source IN ('credit_card', 'gift_card', 'certificate')),
    brand TEXT,
    last_four TEXT,
    amount ANY CHECK ((amount IS NULL) = (source = 'credit_card')),
    amount_type TEXT NOT NULL CHECK (amount_type = typeof(amount)),
    PRIMARY KEY (user_id, payment_id)
) STRICT;

CREATE TABLE saved_passengers (
    user_id TEXT NOT NULL REFERENCES users,
    position INTEGER NOT NULL,
    first_name TEXT NOT NULL,
    last_name TEXT NOT NULL,
    dob TEXT NOT NULL,
    PRIMARY KEY (user_id, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE reservations (
    reservation_id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users,
    origin TEXT NOT NULL,
    destination TEXT NOT NULL,
    flight_type TEXT NOT NULL,
    cabin TEXT NOT NULL,
    created_at TEXT NOT NULL,
    total_baggages INTEGER NOT NULL,
    nonfree_baggages INTEGER NOT NULL,
    insurance TEXT NOT NULL,
    status TEXT CHECK (status = 'cancelled')
) STRICT, WITHOUT ROWID;

-- A table of its own, since the original lists an id again when a fourth booking reuses it.
CREATE TABLE user_reservations (
    user_id TEXT NOT NULL REFERENCES users,
    position INTEGER NOT NULL,
    reservation_id TEXT NOT NULL REFERENCES reservations,
    PRIMARY KEY (user_id, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE legs (
    reservation_id TEXT NOT NULL REFERENCES reservations,
    position INTEGER NOT NULL,
    origin TEXT NOT NULL,
    destination TEXT NOT NULL,
    flight_number TEXT NOT NULL REFERENCES flights,
    date TEXT NOT NULL,
    price INTEGER NOT NULL,
    extra TEXT CHECK (extra IS NULL OR json_valid(extra)),
    PRIMARY KEY (reservation_id, position)
) STRICT, WITHOUT ROWID;

-- The original does not look inside a passenger, so any field may be missing.
CREATE TABLE passengers (
    reservation_id TEXT NOT NULL REFERENCES reservations,
    position INTEGER NOT NULL,
    first_name TEXT,
    last_name TEXT,
    dob TEXT,
    extra TEXT CHECK (extra IS NULL OR json_valid(extra)),
    PRIMARY KEY (reservation_id, position)
) STRICT, WITHOUT ROWID;

-- `payment_id` has no foreign key: a certificate is removed once it has paid.
CREATE TABLE payments (
    reservation_id TEXT NOT NULL REFERENCES reservations,
    position INTEGER NOT NULL,
    payment_id TEXT NOT NULL,
    amount ANY NOT NULL,
    amount_type TEXT NOT NULL CHECK (amount_type = typeof(amount)),
    extra TEXT CHECK (extra IS NULL OR json_valid(extra)),
    PRIMARY KEY (reservation_id, position)
) STRICT, WITHOUT ROWID;

-- The order in which an agent wrote an item's keys, where that is not the order of the columns.
-- Results show it and the reward ignores it, so this table is untracked.
CREATE TABLE key_orders (
    reservation_id TEXT NOT NULL REFERENCES reservations,
    list TEXT NOT NULL,
    position INTEGER NOT NULL,
    keys TEXT NOT NULL CHECK (json_valid(keys)),
    PRIMARY KEY (reservation_id, list, position)
) STRICT, WITHOUT ROWID;
