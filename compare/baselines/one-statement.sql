-- One conditional statement. The amount is the time in microseconds, so a later bid is a higher one.
\set lot random(1, :lots)
WITH taken AS (
    UPDATE textbook_auctions
    SET price = extract(epoch FROM now()) * 1000000, leader = :client_id, version = version + 1
    WHERE id = :lot AND price < extract(epoch FROM now()) * 1000000 AND ends_at > now()
    RETURNING id, version, leader, price
)
INSERT INTO textbook_bids (auction, version, bidder, amount) SELECT * FROM taken;
