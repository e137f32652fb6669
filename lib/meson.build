lib_include = include_directories('.', 'arch' / cpu)

# Code that runs inside the target may sit between a caller and a function whose arguments are in
# vector registers, so it leaves those alone, and it never calls libc's string functions.
in_target_args = ['-mgeneral-regs-only', '-fno-builtin', '-fno-stack-protector', '-U_FORTIFY_SOURCE',
                  '-fasynchronous-unwind-tables', '-fno-plt', '-ftls-model=initial-exec']
in_target_args += cc.get_supported_arguments('-fno-tree-loop-distribute-patterns',
                                             '-fno-reorder-blocks-and-partition')
# Elsewhere clang takes this flag, and then warns that it ignores it.
if cpu == 'aarch64'
  in_target_args += cc.get_supported_arguments('-mno-outline-atomics',
                                               '-mbranch-protection=standard')
endif
if get_option('fuzzers')
  in_target_args += '-fno-sanitize=all'
endif
in_target_options = ['optimization=2', 'b_sanitize=none', 'b_coverage=false', 'b_lto=false']

# The allocation-free core, shared by measure.so and the monitorprof command.
core_sources = []
subdir('base')
subdir('profile')
subdir('patterns')
subdir('plans')
subdir('unwind')
subdir('trace')
subdir('elf')
subdir('counters')

core_dep = declare_dependency(include_directories: lib_include,
                              link_with: static_library('core', core_sources,
                                                        include_directories: lib_include))
