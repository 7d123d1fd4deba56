-- The textbook design, with no keys, outbox or aliases.
DROP TABLE IF EXISTS textbook_bids, textbook_auctions;
CREATE TABLE textbook_auctions (
    id integer PRIMARY KEY,
    price bigint NOT NULL DEFAULT 0,
    leader integer,
    version bigint NOT NULL DEFAULT 1,
    ends_at timestamptz NOT NULL DEFAULT now() + interval '1 day'
);
CREATE TABLE textbook_bids (
    auction integer NOT NULL,
    version bigint NOT NULL,
    bidder integer NOT NULL,
    amount bigint NOT NULL,
    placed_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (auction, version)
);
INSERT INTO textbook_auctions (id) SELECT generate_series(1, 2000);
