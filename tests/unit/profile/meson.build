# The recorder's storage and histograms need nothing of measure.so's start-up, so they link here.
recorder = files('../../../preload/runtime/context.c', '../../../preload/probe/histogram.c',
                 '../../../preload/runtime/storage.c')
test('profile', executable('test-profile', 'buckets.c', 'cell_cache.c', 'histogram.c', 'ring.c',
                           'run_key.c', 'text.c', 'view.c', recorder,
                           include_directories: measure_include,
                           dependencies: [criterion, core_dep]))
