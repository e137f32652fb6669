measure_sources += files(
  'bind.c', 'callers.c', 'deep_binding.c', 'detour.c', 'exports.c', 'got.c', 'importer.c',
  'journal.c', 'listing.c', 'loaded.c', 'named.c', 'pages.c', 'patch.c', 'rebind.c', 'redirects.c',
  'request.c', 'running.c', 'slots.c', 'unwinding.c', cpu / 'stubs.S')
measure_sources += files('mpi_datatypes.c', 'mpi_sizes.c', 'omp_regions.c', cpu / 'omp_thunks.S')
