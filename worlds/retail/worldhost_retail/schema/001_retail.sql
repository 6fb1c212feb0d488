-- Money is in cents. `position` keeps the order of the original's lists, which results show.

CREATE TABLE products (
    product_id TEXT PRIMARY KEY,
    name TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE variants (
    item_id TEXT PRIMARY KEY,
    product_id TEXT NOT NULL REFERENCES products,
    position INTEGER NOT NULL,
    -- Each product names its own options, such as {"color": "blue", "size": "M"}.
    options TEXT NOT NULL CHECK (json_valid(options)),
    available INTEGER NOT NULL CHECK (available IN (0, 1)),
    price_cents INTEGER NOT NULL,
    UNIQUE (product_id, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE users (
    user_id TEXT PRIMARY KEY,
    position INTEGER NOT NULL UNIQUE,
    first_name TEXT NOT NULL,
    last_name TEXT NOT NULL,
    email TEXT NOT NULL,
    address1 TEXT NOT NULL,
    address2 TEXT NOT NULL,
    city TEXT NOT NULL,
    country TEXT NOT NULL,
    state TEXT NOT NULL,
    zip TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX users_by_zip ON users (zip, position);

CREATE TABLE payment_methods (
    payment_method_id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users,
    position INTEGER NOT NULL,
    source TEXT NOT NULL CHECK (source IN ('credit_card', 'gift_card', 'paypal')),
    brand TEXT,
    last_four TEXT,
    balance_cents INTEGER CHECK ((balance_cents IS NOT NULL) = (source = 'gift_card')),
    UNIQUE (user_id, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE orders (
    order_id TEXT PRIMARY KEY,
    user_id TEXT NOT NULL REFERENCES users,
    position INTEGER NOT NULL,
    status TEXT NOT NULL,
    address1 TEXT NOT NULL,
    address2 TEXT NOT NULL,
    city TEXT NOT NULL,
    country TEXT NOT NULL,
    state TEXT NOT NULL,
    zip TEXT NOT NULL,
    cancel_reason TEXT,
    exchange_payment_method_id TEXT REFERENCES payment_methods,
    exchange_difference_cents INTEGER,
    return_payment_method_id TEXT REFERENCES payment_methods,
    UNIQUE (user_id, position)
) STRICT, WITHOUT ROWID;

-- An ordered item keeps a price and options of its own, which need not be its variant's.
CREATE TABLE order_items (
    order_id TEXT NOT NULL REFERENCES orders,
    position INTEGER NOT NULL,
    item_id TEXT NOT NULL REFERENCES variants,
    price_cents INTEGER NOT NULL,
    options TEXT NOT NULL CHECK (json_valid(options)),
    PRIMARY KEY (order_id, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE payments (
    order_id TEXT NOT NULL REFERENCES orders,
    position INTEGER NOT NULL,
    transaction_type TEXT NOT NULL CHECK (transaction_type IN ('payment', 'refund')),
    amount_cents INTEGER NOT NULL,
    payment_method_id TEXT NOT NULL REFERENCES payment_methods,
    PRIMARY KEY (order_id, position)
) STRICT, WITHOUT ROWID;

-- The sorted lists of an exchange or a return.
CREATE TABLE requested_items (
    order_id TEXT NOT NULL REFERENCES orders,
    list TEXT NOT NULL CHECK (list IN ('exchange_items', 'exchange_new_items', 'return_items')),
    position INTEGER NOT NULL,
    item_id TEXT NOT NULL REFERENCES variants,
    PRIMARY KEY (order_id, list, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE fulfillments (
    order_id TEXT NOT NULL REFERENCES orders,
    position INTEGER NOT NULL,
    tracking_ids TEXT NOT NULL CHECK (json_valid(tracking_ids)),
    PRIMARY KEY (order_id, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE fulfilled_items (
    order_id TEXT NOT NULL,
    fulfillment INTEGER NOT NULL,
    position INTEGER NOT NULL,
    item_id TEXT NOT NULL REFERENCES variants,
    PRIMARY KEY (order_id, fulfillment, position),
    FOREIGN KEY (order_id, fulfillment) REFERENCES fulfillments
) STRICT, WITHOUT ROWID;
