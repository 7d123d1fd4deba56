-- Rows in the schema of version 0.1 that the next migration must draw conclusions from.
CREATE TABLE outcry_migrations (version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now());
INSERT INTO outcry_migrations (version) VALUES (1), (2);

INSERT INTO auctions (no, id, seller, status, version, price, starting_price, currency, increment, bidding, on_grid,
    charge, window_seconds, extend_seconds, cap_seconds, title, group_id, starts_at, ends_at, latest_end, listed_end)
SELECT nextval('list_order'), id, seller, status, 2, 31000, 31000, 'USD', '{0,2000,32000,3000}', 'maximum', true,
    true, 120, 120, 86400, 'Desk', 'shared', CASE status WHEN 'scheduled' THEN at - interval '1 hour' END, at, at, at
FROM (VALUES ('grid', 'sue', 'open'), ('postponed', 'sam', 'scheduled'), ('waiting', 'sue', 'scheduled'))
    AS lots (id, seller, status), CAST(date_trunc('second', now()) + interval '1 day' AS timestamptz) AS at;

UPDATE auctions SET leader = 'ann', leader_alias = 1, maximum = 31000, bid_count = 1, bidder_count = 1 WHERE id = 'grid';
INSERT INTO bidders (auction_id, buyer, alias) VALUES ('grid', 'ann', 1);
INSERT INTO audit_log (at, type, item, data) VALUES
    (now(), 'auction.edited', 'auction postponed', '{"fields":["starts_at"]}'),
    (now(), 'auction.edited', 'auction waiting', '{"fields":["title"]}');
