measure_sources += files(
  'bind.c', 'callers.c', 'gate.c', 'got.c', 'listing.c', 'loaded.c', 'pages.c', 'patch.c',
  'request.c', 'slots.c', 'stub_modes.c', 'unwinding.c')
