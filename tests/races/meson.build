test('ring_model', executable('test_ring_model', 'ring_model.c', include_directories: lib_include,
                              dependencies: criterion))

test('registration',
     executable('test_registration', 'registration.c',
                files('../../preload/probe/threads.c', '../../preload/runtime/context.c',
                      '../../preload/runtime/storage.c'),
                include_directories: measure_include, link_args: '-Wl,--wrap=mp_unlock_word',
                dependencies: [criterion, core_dep, dependency('threads')]))

# The sanitizers' runtime has its own use for the coverage hook.
if get_option('b_sanitize') == 'none'
  subject = executable('subject', 'subject.c', c_args: '-fno-builtin',
                       dependencies: dependency('threads'))
  hooked = static_library('hooked_profile', section_sources, include_directories: lib_include,
                          c_args: '-fsanitize-coverage=trace-pc')
  test('live_model',
       executable('test_live_model', 'history.c', 'live_model.c', link_whole: hooked,
                  dependencies: [criterion, reporter_dep]),
       env: {'MEASURE': measure.full_path(), 'SUBJECT': subject.full_path()},
       depends: [measure, subject], timeout: 300)
endif
