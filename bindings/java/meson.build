if meson.version().version_compare('>=0.62')
  jni = dependency('jni', version: '>=17', include_type: 'system', required: get_option('java'))
else
  assert(not get_option('java').enabled(), 'the Java binding needs meson 0.62 or later')
  subdir_done()
endif
if not jni.found()
  subdir_done()
endif

shared_module('monitorprof_jni', 'jni.c', 'jni_counters.c', 'jni_facility.c',
              dependencies: [jni, libmonitorprof_dep], gnu_symbol_visibility: 'hidden',
              install: true, install_rpath: '$ORIGIN')

java_sources = []
foreach class : ['Count', 'CounterException', 'Counters', 'Library', 'Native', 'PerfCounter',
                 'PerfCounterEventInfo', 'RawEvent', 'Region', 'Scope',
                 'perfutil/PerfCounter', 'perfutil/PerfCounterEventInfo']
  java_sources += 'monitorprof' / class + '.java'
endforeach

# Higher warning levels demand a @param and a @return for every method.
jar('monitorprof', java_sources, java_args: ['--release', '17', '-encoding', 'UTF-8'],
    override_options: ['warning_level=1'], install: true,
    install_dir: get_option('datadir') / 'java')
