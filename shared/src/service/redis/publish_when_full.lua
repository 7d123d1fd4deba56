-- Goes before publish.lua while Redis is at `maxmemory`. Redis then refuses a script's SET unless the script has
-- already written, so a rename to the same name lets a state replace its older one, which takes no more room.
-- An item with no key is announced, and its key waits until there is room.
if redis.call('EXISTS', KEYS[1]) == 0 then
  redis.call(ARGV[3], KEYS[1], ARGV[1])
  return redis.error_reply('OOM Redis is at maxmemory, so a new state was announced but not stored')
end
redis.call('RENAME', KEYS[1], KEYS[1])
