-- May another order enter? If so, takes its units.
-- KEYS: the gate, its reservations
-- ARGV: order id, buyer, units, 1 if the sale is open by the clock, the buyer's limit, the queue's limit,
--       when to check the reservation against Postgres
local order, buyer, units = 'o:' .. ARGV[1], 'b:' .. ARGV[2], tonumber(ARGV[3])
local ready, cancelled, stock, queued, known, bought =
  unpack(redis.call('HMGET', KEYS[1], 'ready', 'cancelled', 'stock', 'queued', order, buyer))
if not ready then return 'missing' end
if known then return 'known' end
if cancelled or ARGV[4] ~= '1' then return 'not_live' end
if (tonumber(bought) or 0) + units > tonumber(ARGV[5]) then return 'buyer_limit' end
if tonumber(stock) < units then return 'sold_out' end
if tonumber(queued) >= tonumber(ARGV[6]) then return 'full' end

redis.call('HSET', KEYS[1], order, '0:' .. ARGV[3] .. ':1:' .. ARGV[2])
redis.call('HINCRBY', KEYS[1], 'stock', -units)
redis.call('HINCRBY', KEYS[1], 'queued', 1)
redis.call('HINCRBY', KEYS[1], buyer, units)
redis.call('ZADD', KEYS[2], ARGV[7], ARGV[1])
redis.call('EXPIRE', KEYS[2], 86400)
return 'reserved'
