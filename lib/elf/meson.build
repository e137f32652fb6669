demangler = cc.find_library('iberty', has_headers: 'libiberty/demangle.h',
                            required: get_option('libiberty'))
demangle_args = demangler.found() ? ['-DMP_HAVE_LIBIBERTY'] : []
demangle_sources = files('demangle.c')
if demangler.found()
  demangle_sources += files('long_names.c')
else
  demangler = cc.find_library('stdc++')
endif
demangle_dep = declare_dependency(
  include_directories: lib_include, dependencies: [demangler, dependency('threads')],
  link_with: static_library('demangle', demangle_sources, c_args: demangle_args,
                            include_directories: lib_include))

subdir(cpu)
plan_deps = [demangle_dep, dependency('libelf'), dependency('libdw'), instruction_deps]
plan_sources = files(
  'body.c', 'copy_frames.c', 'debug_file.c', 'default_sets.c', 'entry.c', 'explain.c', 'fixups.c',
  'forwarding.c', 'frames.c', 'inbound.c', 'inner_calls.c', 'labels.c', 'libc_names.c',
  'liveness.c', 'names.c', 'object.c', 'patch.c', 'plan.c', 'restarts.c', 'select.c',
  'spellings.c', 'substitutes.c', 'tables.c')
# Whoever uses this links the core too.
plan_dep = declare_dependency(
  dependencies: plan_deps,
  link_with: static_library('plan', plan_sources, instruction_sources, dependencies: plan_deps))
