-- A transaction for each bid: lock the row, decide in the client, write.
\set lot random(1, :lots)
BEGIN;
SELECT price, version FROM textbook_auctions WHERE id = :lot AND ends_at > now() FOR UPDATE \gset
UPDATE textbook_auctions SET price = :price + 100, leader = :client_id, version = :version + 1 WHERE id = :lot;
INSERT INTO textbook_bids (auction, version, bidder, amount) VALUES (:lot, :version + 1, :client_id, :price + 100);
COMMIT;
