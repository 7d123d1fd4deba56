-- KEYS[1]: the item's key, which also names its channel
-- ARGV[1]: its state, as JSON
-- ARGV[2]: seconds to keep the key, or 0 while the item is unfinished
-- ARGV[3]: PUBLISH, or SPUBLISH on a Cluster
local version = cjson.decode(ARGV[1]).version
local readable, held = pcall(function()
  return tonumber(cjson.decode(redis.call('GET', KEYS[1])).version)
end)
if readable and held and held >= version then
  return 0
end
if tonumber(ARGV[2]) > 0 then
  redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[2])
else
  redis.call('SET', KEYS[1], ARGV[1])
end
redis.call(ARGV[3], KEYS[1], ARGV[1])
return 1
