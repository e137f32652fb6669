preload = '../../../preload'
test('heap', executable(
  'test_heap', 'blocks.c', 'rate.c', preload / 'features/heap/blocks.c',
  preload / 'features/heap/rate.c', preload / 'runtime/context.c', preload / 'runtime/storage.c',
  include_directories: [lib_include, measure_include], override_options: ['b_sanitize=none'],
  sources: core_sources,
  dependencies: [criterion, cc.find_library('m')]))
