-- Makes a gate with all of the stock, unless there is one, and gives its name. It admits nobody until it is ready.
-- KEYS: the gate, its reservations
-- ARGV: the database's identity, a new name, the initial stock, seconds to keep it
if redis.call('HGET', KEYS[1], 'database') ~= ARGV[1] then
  redis.call('UNLINK', KEYS[1], KEYS[2])
  redis.call('HSET', KEYS[1], 'database', ARGV[1], 'name', ARGV[2], 'stock', ARGV[3], 'queued', 0)
end
redis.call('EXPIRE', KEYS[1], ARGV[4])
return redis.call('HGET', KEYS[1], 'name')
