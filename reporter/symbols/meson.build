reporter_sources += files(
  'aliases.c', 'code_ranges.c', 'debug_files.c', 'dwarf_image.c', 'entry_names.c', 'libraries.c',
  'labels.c', 'line_table.c', 'namesakes.c', 'object.c', 'owners.c',
  'ranges.c', 'sections.c', 'shims.c', 'sites.c', 'source.c', 'split_unit.c', 'symbolizer.c',
)
reporter_deps += [dependency('libdw'), dependency('libelf'), dependency('zlib'), plan_dep]
