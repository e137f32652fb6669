measure_sources += files(
  'bind.c', 'callers.c', 'deep_binding.c', 'detour.c', 'exports.c', 'got.c', 'listing.c',
  'loaded.c', 'named.c', 'pages.c', 'patch.c', 'rebind.c', 'request.c', 'slots.c', 'unwinding.c',
  cpu / 'stubs.S')
