-- Brings one order up to a version that Postgres has committed, or drops a reservation that it never will.
-- The counters move by the difference, so this can be repeated, and a confirmation leaves the stock alone.
-- KEYS: the gate, its reservations
-- ARGV: order id, version (0 to drop), units held, 1 if it waits for its charge, buyer
if redis.call('EXISTS', KEYS[1]) == 0 then return end
local order, version = 'o:' .. ARGV[1], tonumber(ARGV[2])
local held = redis.call('HGET', KEYS[1], order) or ('0:0:0:' .. ARGV[5])
local held_version, units, queued, buyer = string.match(held, '^(%d+):(%d+):(%d):(.*)$')
redis.call('ZREM', KEYS[2], ARGV[1])
if tonumber(held_version) > version then return end

if version == 0 then
  redis.call('HDEL', KEYS[1], order)
else
  redis.call('HSET', KEYS[1], order, table.concat(ARGV, ':', 2))
end
redis.call('HINCRBY', KEYS[1], 'stock', units - ARGV[3])
redis.call('HINCRBY', KEYS[1], 'queued', ARGV[4] - queued)
if redis.call('HINCRBY', KEYS[1], 'b:' .. buyer, ARGV[3] - units) == 0 then
  redis.call('HDEL', KEYS[1], 'b:' .. buyer)
end
