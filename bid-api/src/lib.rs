//! Outcry's bid API: decides bids in Postgres, closes auctions and settles them.
