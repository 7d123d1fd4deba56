-- An index that names the "POSIX" collation serves only a query that names it too. On a near-empty table two indexes
-- cost the same, and a plan that chose the wrong one would keep it.

-- All at once and in a bid's order, so that a try that meets a lock has done no work.
LOCK TABLE auctions, sales, bids, bidders, idempotency_keys, orders, blocks, audit_log, installation;

-- Closing

-- When a bid API last proved that it could take a bid. Under its new name, an older bid API that is still running can
-- close nothing and turns unready. The bids that it fails until then are made up for as an outage.
ALTER TABLE installation RENAME heartbeat_at TO proved_at;
UPDATE installation SET proved_at = least(proved_at, now() - interval '6 seconds')
WHERE EXISTS (SELECT FROM auctions WHERE status = 'open');
ALTER TABLE installation ADD held_since timestamptz, ADD held_because text;

-- Each running bid API. One that has been silent for a few seconds is deleted.
CREATE TABLE bid_apis (
    id            text COLLATE "C" PRIMARY KEY,
    seen_at       timestamptz NOT NULL,
    -- It has answered every bid that it received before this, except on its busy lots.
    answered_to   timestamptz NOT NULL,
    busy_lots     text[] NOT NULL,
    busy_since    timestamptz[] NOT NULL
) WITH (fillfactor = 10, vacuum_truncate = false);

-- A lot does not close while it has a row here. Writing one takes no lock on the lot.
CREATE TABLE owed_extensions (
    auction_id  text COLLATE "C" NOT NULL,
    -- After an outage or a hold: when that ended, and the lot's new end.
    -- After failed bids: when the last one failed, and when the first one was received.
    cause       text NOT NULL,
    at          timestamptz NOT NULL,
    new_end     timestamptz,
    received_at timestamptz
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);
CREATE INDEX owed_extensions_by_auction ON owed_extensions (auction_id);

-- A probe's rows are rolled back. Giving their pages back to the system would lock bids out.
ALTER TABLE bids SET (vacuum_truncate = false);
ALTER TABLE bidders SET (vacuum_truncate = false);
ALTER TABLE idempotency_keys SET (vacuum_truncate = false);

-- Lots

-- Set when an edit makes an open lot wait for its start again. Older edits logged only the names of their fields.
ALTER TABLE auctions ADD was_open boolean NOT NULL DEFAULT false;
UPDATE auctions SET was_open = true WHERE status = 'scheduled' AND EXISTS (
    SELECT FROM audit_log WHERE item = 'auction ' || auctions.id AND type = 'auction.edited' AND data LIKE '%"starts_at"%'
);

-- The ladder may give these another minimum bid, and Redis takes a state only under a new version.
UPDATE auctions SET version = version + 1
WHERE status = 'open' AND on_grid AND leader IS NOT NULL AND (cardinality(increment) > 2 OR reserve_price IS NOT NULL);

-- `auctions.history_from` is no longer raised: a void only adds its bid here.
CREATE TABLE voided_bids (
    auction_id text COLLATE "C" NOT NULL,
    bid        bigint NOT NULL,
    PRIMARY KEY (auction_id, bid)
);

CREATE TABLE groups (
    id      text COLLATE "C" PRIMARY KEY,
    owner   text COLLATE "C" NOT NULL,
    -- Who else may list in it.
    sellers text[] NOT NULL DEFAULT '{}'
);
INSERT INTO groups (id, owner, sellers)
SELECT group_id, (array_agg(seller ORDER BY first_lot))[1], (array_agg(seller ORDER BY first_lot))[2:]
FROM (
    SELECT group_id, seller, min(no) AS first_lot FROM auctions WHERE group_id IS NOT NULL GROUP BY group_id, seller
) AS listed GROUP BY group_id;

-- Lists

DROP INDEX auctions_by_group;
CREATE INDEX auctions_by_group ON auctions (group_id, status COLLATE "POSIX", ends_at, no) WHERE group_id IS NOT NULL;
CREATE INDEX sales_to_open ON sales (starts_at) WHERE status = 'scheduled';

-- `lot_end` and `lot_no` are the lot's place in lists when this person first bid on it. `is_in_crowd` is set on all of
-- a lot's rows once it has over 1,000. Fewer are sorted as they are read, which spares most first bids an index.
DROP INDEX bidders_by_buyer;
ALTER TABLE bidders ADD lot_end timestamptz, ADD lot_no bigint, ADD is_in_crowd boolean NOT NULL DEFAULT false;
UPDATE bidders SET lot_end = ends_at, lot_no = no, is_in_crowd = bidder_count > 1000 FROM auctions WHERE id = auction_id;
ALTER TABLE bidders ALTER lot_end SET NOT NULL, ALTER lot_no SET NOT NULL;
CREATE INDEX bidders_by_buyer ON bidders (buyer COLLATE "POSIX", lot_end, lot_no);
CREATE INDEX bidders_by_alias ON bidders (auction_id COLLATE "POSIX", alias) WHERE is_in_crowd;

-- 0: a silent raise. 1: it displaced a leader. 2: any other. A list reads only the kinds that it shows.
CREATE FUNCTION bid_kind(effect text, rival text) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN effect = 'silent' THEN 0 WHEN effect = 'led' AND rival IS NOT NULL THEN 1 ELSE 2 END
$$;
DROP INDEX bids_by_auction, bids_by_entry;
CREATE INDEX bids_by_auction ON bids (auction_id, bid_kind(effect, rival), version, entry);
CREATE INDEX bids_by_entry ON bids (bid_kind(effect, rival), entry) WHERE NOT replayed;
CREATE INDEX bids_that_extended_by_auction ON bids (auction_id COLLATE "POSIX", version) WHERE extended_to IS NOT NULL;

DROP INDEX audit_log_by_item;
CREATE INDEX audit_log_by_item ON audit_log (item, type COLLATE "POSIX", entry) WHERE item IS NOT NULL;

DROP INDEX orders_by_buyer;
CREATE INDEX orders_by_buyer ON orders (buyer, no);
CREATE INDEX orders_queued ON orders (sale_id COLLATE "POSIX") WHERE status COLLATE "POSIX" = 'pending';
CREATE INDEX blocks_by_seller ON blocks (seller COLLATE "POSIX", no);

-- Flash sales

-- Why this buyer cannot have these units, or null. `ordered` is how many of them are already among their orders.
CREATE FUNCTION purchase_obstacle(sale sales, taker text, units bigint, ordered bigint, needs_card boolean)
RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM blocks WHERE buyer = taker AND seller IN ('', sale.seller)) THEN
        RETURN 'blocked';
    ELSIF (SELECT held_since FROM installation) IS NOT NULL THEN
        RETURN 'held';
    ELSIF sale.status NOT IN ('scheduled', 'open')
        OR NOT tstzrange(sale.starts_at, sale.ends_at) @> clock_timestamp() THEN
        RETURN 'sale_not_live';
    ELSIF needs_card AND NOT EXISTS (SELECT FROM payment_methods WHERE buyer = taker) THEN
        RETURN 'no_payment_method';
    ELSIF sale.per_buyer < units - ordered + (
        SELECT coalesce(sum(quantity) FILTER (
            WHERE sale_id = sale.id AND status NOT IN ('declined', 'expired', 'cancelled')
        ), 0) FROM orders WHERE buyer = taker
    ) THEN
        RETURN 'buyer_limit';
    ELSIF sale.stock < units THEN
        RETURN 'sold_out';
    END IF;
    RETURN NULL;
END $$;

-- Takes the units of an order that this transaction has already written, or fails the transaction.
-- The clock and the buyer's orders are read after the lock is won.
DROP FUNCTION take_units;
CREATE FUNCTION take_units(wanted_sale text, taker text, units bigint, needs_card boolean)
RETURNS SETOF sales LANGUAGE plpgsql AS $$
DECLARE
    sale sales;
    obstacle text;
BEGIN
    SELECT * INTO STRICT sale FROM sales WHERE id = wanted_sale FOR UPDATE;
    obstacle := purchase_obstacle(sale, taker, units, units, needs_card);
    IF obstacle IS NOT NULL THEN
        PERFORM refuse(obstacle);
    END IF;
    RETURN QUERY UPDATE sales SET stock = stock - units, version = version + 1, status = 'open'
        WHERE id = wanted_sale RETURNING *;
END $$;
