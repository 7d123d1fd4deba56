-- Ids and subjects use the "C" collation: they are compared, never read in order by a person.
-- Tables that hold a maximum or a reserve have no CHECK, because a failed one prints its row in the server's log.
-- Lists break ties by `no`, not by id, so that a lookup by id has exactly one index to choose.

CREATE TABLE installation (
    single        boolean PRIMARY KEY DEFAULT true CHECK (single),
    id            text NOT NULL DEFAULT gen_random_uuid()::text,
    -- When a bid API was last known to be running.
    heartbeat_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- 1, until versions are lifted after a restore.
    first_version bigint NOT NULL DEFAULT 1
) WITH (fillfactor = 10);
INSERT INTO installation DEFAULT VALUES;

-- Fails the transaction, so that a COMMIT which is already on its way commits nothing.
CREATE FUNCTION refuse(cause text) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION USING ERRCODE = 'OC001', MESSAGE = cause;
END $$;

CREATE SEQUENCE list_order;

-- A bid changes no indexed column unless it moves the end, so its update stays on the page and touches no index.
CREATE TABLE auctions (
    version         bigint NOT NULL,
    price           bigint NOT NULL,
    maximum         bigint,
    bid_count       bigint NOT NULL DEFAULT 0,
    bidder_count    integer NOT NULL DEFAULT 0,
    leader_alias    integer,
    leader          text COLLATE "C",
    status          text COLLATE "C" NOT NULL,
    ends_at         timestamptz NOT NULL,
    latest_end      timestamptz NOT NULL,
    -- Bids below this version were replaced by the replay that followed a void.
    history_from    bigint NOT NULL DEFAULT 0,
    no              bigint NOT NULL,
    id              text COLLATE "C" PRIMARY KEY,
    seller          text COLLATE "C" NOT NULL,
    group_id        text COLLATE "C",
    currency        text NOT NULL,
    starting_price  bigint NOT NULL,
    reserve_price   bigint,
    -- from, step, from, step, …
    increment       bigint[] NOT NULL,
    bidding         text NOT NULL,
    on_grid         boolean NOT NULL,
    charge          boolean NOT NULL,
    window_seconds  integer NOT NULL,
    extend_seconds  integer NOT NULL,
    cap_seconds     integer NOT NULL,
    starts_at       timestamptz,
    listed_end      timestamptz NOT NULL,
    title           text NOT NULL,
    metadata        text
) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 20000);
CREATE INDEX auctions_by_status ON auctions (status, ends_at, no);
CREATE INDEX auctions_by_group ON auctions (group_id, ends_at, no) WHERE group_id IS NOT NULL;
CREATE INDEX auctions_to_open ON auctions (starts_at) WHERE status = 'scheduled';

CREATE TABLE bidders (
    alias      integer NOT NULL,
    auction_id text COLLATE "C" NOT NULL,
    buyer      text COLLATE "C" NOT NULL,
    PRIMARY KEY (auction_id, buyer)
);
-- Only a query that names this collation can use it. On a near-empty table the two indexes would cost the same, and
-- a plan that chose the wrong one would keep it.
CREATE INDEX bidders_by_buyer ON bidders (buyer COLLATE "POSIX");

-- Orders the audit log, which is `bids` and `audit_log` read together.
CREATE SEQUENCE log_entries;

-- One row is a bid's maximum, its history lines and its audit events.
CREATE TABLE bids (
    entry        bigint NOT NULL DEFAULT nextval('log_entries'),
    -- Random: a gap in counted ids would give a silent raise away.
    id           bigint NOT NULL,
    version      bigint NOT NULL,
    at           timestamptz NOT NULL,
    maximum      bigint NOT NULL,
    price        bigint NOT NULL,
    rival_amount bigint,
    extended_to  timestamptz,
    alias        integer NOT NULL,
    rival_alias  integer,
    replayed     boolean NOT NULL,
    effect       text NOT NULL,
    auction_id   text COLLATE "C" NOT NULL,
    buyer        text COLLATE "C" NOT NULL,
    rival        text COLLATE "C"
);
CREATE INDEX bids_by_auction ON bids (auction_id, version);
CREATE INDEX bids_by_entry ON bids (entry);
CREATE INDEX bids_that_extended ON bids (entry) WHERE extended_to IS NOT NULL;

CREATE TABLE audit_log (
    entry bigint NOT NULL DEFAULT nextval('log_entries'),
    at    timestamptz NOT NULL,
    type  text COLLATE "C" NOT NULL,
    -- "auction lot-7" or "sale drop-1"
    item  text COLLATE "C",
    actor text,
    data  text NOT NULL
);
CREATE INDEX audit_log_by_type ON audit_log (type, entry);
CREATE INDEX audit_log_by_item ON audit_log (item) WHERE item IS NOT NULL;

CREATE FUNCTION keep_log() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' AND current_setting('outcry.archiving', true) = 'on' THEN
        RETURN NULL;
    END IF;
    RAISE EXCEPTION '% is append-only', TG_TABLE_NAME;
END $$;
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON bids EXECUTE FUNCTION keep_log();
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_log EXECUTE FUNCTION keep_log();

CREATE TABLE idempotency_keys (
    fingerprint bigint NOT NULL,
    keep_until  timestamptz NOT NULL,
    status      integer NOT NULL,
    -- A digest of the caller and their key.
    key         bytea PRIMARY KEY,
    -- The auction or sale that took the request. The key is kept while that is unfinished.
    item_id     text COLLATE "C",
    body        text NOT NULL
);
CREATE INDEX idempotency_keys_to_prune ON idempotency_keys (keep_until);

-- One row a transaction, naming what it changed. The relay publishes the current state of each.
CREATE TABLE outbox (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at       timestamptz NOT NULL DEFAULT clock_timestamp(),
    auctions text[] NOT NULL,
    sales    text[] NOT NULL,
    orders   text[] NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);

CREATE TABLE blocks (
    no     bigint NOT NULL DEFAULT nextval('list_order'),
    buyer  text COLLATE "C" NOT NULL,
    -- Empty for a block that holds for every seller.
    seller text COLLATE "C" NOT NULL,
    reason text,
    at     timestamptz NOT NULL,
    PRIMARY KEY (buyer, seller)
);
CREATE INDEX blocks_in_order ON blocks (no);

CREATE TABLE payment_methods (
    buyer          text COLLATE "C" PRIMARY KEY,
    customer       text NOT NULL,
    payment_method text NOT NULL
);

CREATE TABLE sales (
    version       bigint NOT NULL,
    stock         bigint NOT NULL CHECK (stock BETWEEN 0 AND initial_stock),
    status        text COLLATE "C" NOT NULL,
    no            bigint NOT NULL DEFAULT nextval('list_order'),
    id            text COLLATE "C" PRIMARY KEY,
    seller        text COLLATE "C" NOT NULL,
    title         text NOT NULL,
    currency      text NOT NULL,
    price         bigint NOT NULL,
    initial_stock bigint NOT NULL,
    per_buyer     bigint NOT NULL,
    hold_seconds  integer NOT NULL,
    charge        boolean NOT NULL,
    starts_at     timestamptz,
    ends_at       timestamptz NOT NULL
) WITH (fillfactor = 50);
CREATE INDEX sales_by_status ON sales (status, ends_at, no);

CREATE TABLE orders (
    no             bigint NOT NULL DEFAULT nextval('list_order'),
    version        bigint NOT NULL,
    amount         bigint NOT NULL,
    quantity       bigint NOT NULL,
    created_at     timestamptz NOT NULL,
    hold_until     timestamptz,
    -- When a worker should next take it. A lease pushes this forward.
    due_at         timestamptz,
    -- Counts leases. A worker whose lease was taken over finds another number here.
    attempt        integer NOT NULL DEFAULT 0,
    id             text COLLATE "C" PRIMARY KEY,
    auction_id     text COLLATE "C",
    sale_id        text COLLATE "C",
    group_id       text COLLATE "C",
    seller         text COLLATE "C" NOT NULL,
    buyer          text COLLATE "C" NOT NULL,
    currency       text NOT NULL,
    status         text COLLATE "C" NOT NULL,
    reason         text,
    payment_intent text
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 20000);
CREATE INDEX orders_due ON orders ((sale_id IS NULL), due_at) WHERE due_at IS NOT NULL;
CREATE INDEX orders_by_status ON orders (status, no);
CREATE INDEX orders_by_buyer ON orders (buyer);
CREATE INDEX orders_by_seller ON orders (seller, no);
CREATE INDEX orders_by_group ON orders (group_id, no) WHERE group_id IS NOT NULL;
CREATE INDEX orders_by_sale ON orders (sale_id, no) WHERE sale_id IS NOT NULL;

-- Takes the units of an order that this transaction has already written, or fails the transaction.
-- The clock and the buyer's orders are read after the lock is won.
CREATE FUNCTION take_units(wanted_sale text, taker text, units bigint) RETURNS SETOF sales LANGUAGE plpgsql AS $$
DECLARE
    sale sales;
BEGIN
    SELECT * INTO STRICT sale FROM sales WHERE id = wanted_sale FOR UPDATE;
    IF EXISTS (SELECT FROM blocks WHERE buyer = taker AND seller IN ('', sale.seller)) THEN
        PERFORM refuse('blocked');
    ELSIF sale.status NOT IN ('scheduled', 'open')
        OR NOT tstzrange(sale.starts_at, sale.ends_at) @> clock_timestamp() THEN
        PERFORM refuse('sale_not_live');
    ELSIF sale.per_buyer < (
        SELECT sum(quantity) FILTER (WHERE sale_id = sale.id AND status NOT IN ('declined', 'expired', 'cancelled'))
        FROM orders WHERE buyer = taker
    ) THEN
        PERFORM refuse('buyer_limit');
    ELSIF sale.stock < units THEN
        PERFORM refuse('sold_out');
    END IF;
    RETURN QUERY UPDATE sales SET stock = stock - units, version = version + 1, status = 'open'
        WHERE id = wanted_sale RETURNING *;
END $$;

CREATE TABLE webhook_endpoints (
    id         text COLLATE "C" PRIMARY KEY,
    url        text NOT NULL,
    secret     text NOT NULL,
    events     text[] NOT NULL,
    created_at timestamptz NOT NULL
);

-- One row a transaction, written only while an endpoint exists, until a job has made deliveries of it.
CREATE TABLE webhook_outbox (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    types    text[] NOT NULL,
    payloads text[] NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false);

CREATE TABLE webhook_deliveries (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- While pending, the next attempt; afterwards, when it was delivered or given up.
    due_at      timestamptz(3) NOT NULL DEFAULT clock_timestamp(),
    attempts    integer NOT NULL DEFAULT 0,
    endpoint_id text COLLATE "C" NOT NULL,
    status      text COLLATE "C" NOT NULL DEFAULT 'pending',
    last_error  text,
    payload     text NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 20000);
CREATE INDEX webhook_deliveries_due ON webhook_deliveries (endpoint_id, status, due_at);
