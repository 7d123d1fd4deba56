-- Sets a flag on a gate that exists and, if a name is given, is still the one of that name.
-- KEYS: the gate
-- ARGV: the flag, the name or ''
local name = redis.call('HGET', KEYS[1], 'name')
if not name or (ARGV[2] ~= '' and name ~= ARGV[2]) then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], 1)
return 1
