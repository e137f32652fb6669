measure_sources = []
foreach folder : ['loader', 'runtime', 'probe', 'features/frees', 'features/heap', 'features/origins',
                  'features/locks', 'features/order', 'features/events', 'features/slow', 'features/trace',
                  'nonlocal', 'wrap', 'bind', 'process']
  subdir(folder)
endforeach

measure_include = include_directories('.', 'arch' / cpu)
measure_versions = meson.current_source_dir() / 'arch' / cpu / 'versions.map'

# ldconfig indexes only files named lib*, and files them under their SONAME. So this name with that
# SONAME is what lets a bare LD_PRELOAD=measure.so work.
measure = shared_module(
  'monitorprof-measure', measure_sources, core_sources,
  include_directories: [counters_include, measure_include],
  c_args: in_target_args + ['-ffunction-sections'],
  override_options: in_target_options,
  gnu_symbol_visibility: 'hidden',
  dependencies: [unwind_dep, dependency('threads'), cc.find_library('dl', required: false)],
  link_args: ['-Wl,-soname,measure.so', '-Wl,--version-script=' + measure_versions, '-static-libgcc',
              '-Wl,-z,initfirst,-z,nodelete,-z,now,-z,relro,-z,defs,-z,noexecstack',
              '-Wl,-z,separate-code,-Bsymbolic-functions,--gc-sections'],
  link_depends: measure_versions,
  install: true)
install_symlink('measure.so', pointing_to: 'libmonitorprof-measure.so',
                install_dir: get_option('libdir'))
