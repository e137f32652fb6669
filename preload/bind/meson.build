measure_sources += files(
  'bind.c', 'callers.c', 'deep_binding.c', 'detour.c', 'exports.c', 'got.c', 'importer.c',
  'journal.c', 'listing.c', 'loaded.c', 'mpi_datatypes.c', 'mpi_sizes.c', 'named.c',
  'omp_regions.c', 'pages.c', 'patch.c', 'rebind.c', 'redirects.c', 'request.c', 'running.c',
  'slots.c', 'unwinding.c', cpu / 'omp_thunks.S', cpu / 'stubs.S')
