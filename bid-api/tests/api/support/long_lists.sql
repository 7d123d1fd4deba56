-- Makes each list long, mostly with rows that its filters leave out. The lot `long` must exist, with one bid of 100.
-- It gains `outcry.rows` public bids by as many people, and between them one run of as many silent raises.
CREATE TEMPORARY TABLE many AS SELECT generate_series(1, current_setting('outcry.rows')::integer) AS n;

INSERT INTO bids (id, auction_id, version, at, maximum, price, alias, buyer, replayed, effect)
SELECT n, 'long', (SELECT version FROM auctions WHERE id = 'long'), now(), 1000000000 + n, 100, 1, 'ann', false, 'silent'
FROM many ORDER BY n;
INSERT INTO bids (id, auction_id, version, at, maximum, price, alias, buyer, rival_alias, rival, replayed, effect)
SELECT -n, 'long', (SELECT version FROM auctions WHERE id = 'long') + n, now(), 100 + 10 * n, 105 + 10 * n, n + 1,
    'rival-' || n, 1, 'ann', false, 'outbid'
FROM many ORDER BY n;
INSERT INTO bidders (auction_id, buyer, alias, lot_end, lot_no, is_in_crowd)
SELECT 'long', 'rival-' || n, n + 1, now(), 0, n >= 1000 FROM many;
UPDATE bidders SET is_in_crowd = true WHERE auction_id = 'long' AND alias <= 1000
    AND (SELECT count(*) FROM many) >= 1000;
UPDATE auctions SET version = version + last, bid_count = bid_count + last, bidder_count = last + 1,
    maximum = 1000000000 + last, price = 105 + 10 * last
FROM (SELECT max(n) AS last FROM many) AS counted WHERE id = 'long';
INSERT INTO audit_log (at, type, item, data) SELECT now(), 'auction.bidders_viewed', 'auction long', '{}' FROM many;

-- As many lots in the group `long`, half of them scheduled, and the buyer `collector` has bid on them all.
INSERT INTO auctions (no, id, version, status, price, starts_at, ends_at, latest_end, listed_end, seller, group_id,
    currency, starting_price, increment, bidding, on_grid, charge, window_seconds, extend_seconds, cap_seconds, title)
SELECT nextval('list_order'), 'many-' || n, 1, status, 100, CASE status WHEN 'scheduled' THEN at - interval '1 hour' END,
    at, at, at, 'sam', 'long', 'USD', 100, '{0,5}', 'maximum', false, true, 120, 120, 86400, 'One of many'
FROM many, LATERAL (
    SELECT CASE n % 2 WHEN 0 THEN 'open' ELSE 'scheduled' END AS status,
        date_trunc('second', now()) + interval '1 day' + n % 2 * interval '30 days' + n * interval '1 second' AS at
) AS made;
INSERT INTO bidders (auction_id, buyer, alias, lot_end, lot_no)
SELECT id, 'collector', 1, ends_at, no FROM auctions WHERE id LIKE 'many-%';

DROP TABLE many;
