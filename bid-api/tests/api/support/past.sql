-- Fills a database with `outcry.past` auctions that were sold over the last years, each with its bid, bidder, key,
-- order and audit entry.
CREATE TEMPORARY TABLE past AS
SELECT n, 'past-' || n AS id, 'past-buyer-' || n % 10000 AS buyer, 'past-group-' || n / 500 AS group_id,
    date_trunc('second', now()) - interval '2 days' - n * interval '20 seconds' AS at
FROM generate_series(current_setting('outcry.past')::integer, 1, -1) AS n;

INSERT INTO auctions (no, id, version, status, price, maximum, bid_count, bidder_count, leader, leader_alias, ends_at,
    latest_end, listed_end, seller, group_id, currency, starting_price, increment, bidding, on_grid, charge,
    window_seconds, extend_seconds, cap_seconds, title)
SELECT nextval('list_order'), id, 3, 'sold', 100, 150, 1, 1, buyer, 1, at, at, at, 'sam', group_id, 'USD', 100,
    '{0,5}', 'maximum', false, true, 120, 120, 86400, 'A lot that was sold long ago'
FROM past;

INSERT INTO bidders (auction_id, buyer, alias, lot_end, lot_no) SELECT id, buyer, 1, at, n FROM past;

INSERT INTO bids (id, auction_id, version, at, maximum, price, alias, buyer, replayed, effect)
SELECT n, id, 2, at, 150, 100, 1, buyer, false, 'led' FROM past;

INSERT INTO idempotency_keys (key, fingerprint, keep_until, status, body)
SELECT decode(md5(id), 'hex'), n, now() + interval '1 day', 201, '{}' FROM past WHERE n <= 100000;

INSERT INTO orders (id, version, auction_id, group_id, buyer, seller, amount, currency, quantity, status, created_at)
SELECT 'ord_' || md5(id), 2, id, group_id, buyer, 'sam', 100, 'USD', 1, 'confirmed', at FROM past;

INSERT INTO audit_log (at, type, item, data) SELECT at, 'auction.closed', 'auction ' || id, '{}' FROM past;

DROP TABLE past;
