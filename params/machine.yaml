# yaml-language-server: $schema=schema.json
# This machine's own logs. With no `sources`, ctxkit looks in each agent's usual place.
# To change anything, copy this file: git ignores your own files in params/.
timezone: local
# last_days: 30

gates:
  min_cache_hit_rate: 0.99
